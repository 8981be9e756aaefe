/* Finds the fastest way to move long blocks, from timings of the job's own calls.
 *
 * All ways give the same bits, and a message tells its readers what they need to know of one. So
 * ranks need not agree, and what is kept here is only advice, which they read without a lock.
 *
 * Like calls share a *contest*. It times a few calls by its champion, and then by a challenger that
 * differs in one respect, which is dropped as soon as it seems slower. Then it rests for so many
 * calls that trying costs next to nothing, and takes the next challenger. */
#pragma once

#include "base/text.h"
#include "core/problem.h"

#include <stdatomic.h>

/* Shorter blocks are not worth a look at the clock. */
#define CONTESTED_BYTES (16 * KiB)

enum { SHORTEST_SHIFT = -2, LONGEST_SHIFT = 1 };

typedef struct {
    bool lends : 1;                 /* single or zero copy, in place of two copies */
    bool pulls : 1;                 /* the receiver then copies all, and the sender nothing */
    signed char fragment_shift : 4; /* fragments are 2 to this power times the usual */
} way;

static inline bool ways_equal(way a, way b)
{
    return a.lends == b.lends && a.pulls == b.pulls && a.fragment_shift == b.fragment_shift;
}

typedef enum { PACKED_DATA, HEAP_DATA, GAPPED_DATA } data_kind;

/* What makes calls alike, and what may vary among them. */
typedef struct {
    collective collective;
    bool is_nonblocking;
    data_kind data;
    int ranks;
    size_t bytes; /* of an average block; within a power of two */
    bool may_lend, may_pull, may_cut, may_lengthen;
    bool is_crowded; /* its times are then too noisy for a quick first round */
} contest_kind;

typedef struct {
    way champion, timed; /* the latter is for the calls that are timed */
    uint8_t rest_bits;   /* one call in 2 to this power is */
    bool is_open;
} advice;

enum { CHAMPION_TIMES = 4, CONTEST_BITS = 8, CONTESTS = 1 << CONTEST_BITS };

typedef struct {
    /* Both are relaxed. The key is set once. */
    _Alignas(APART) _Atomic uint64_t key;
    _Atomic uint32_t advice;

    /* Acquired and released by the rank that enters a time. It guards the rest. */
    _Alignas(CACHE_LINE) atomic_bool is_taken;
    uint8_t challenger, rounds; /* of all challengers; 1 stands for any number */
    uint8_t champion_calls, wanted_calls, challenger_calls;
    bool is_rematch; /* the challenger is the last champion */
    way dethroned;
    uint32_t latest_call;
    uint32_t champion_times[CHAMPION_TIMES]; /* for each KiB, in sixteenths of a nanosecond */
    uint64_t challenger_time, lost_time;
} contest;

/* In shared memory. All zeros is empty. */
typedef struct {
    contest contests[CONTESTS];
} scoreboard;

/* A new one begins with `first` as its champion. NULL if the board is too full. */
contest *contest_for(scoreboard *board, const contest_kind *kind, way first);

/* The way for a call that all its ranks know by this number. Says whether it is to be timed. */
bool contest_advise(const contest *c, uint32_t call, way *chosen);

/* Enters the time of a call that all its ranks made in this way. */
void contest_score(contest *c, const contest_kind *kind, uint32_t call, way taken,
                   uint64_t nanoseconds);

/* A contest's champion in words, for the report. */
typedef struct {
    collective collective;
    bool is_nonblocking;
    int ranks;    /* at least so many, and under twice that */
    size_t bytes; /* likewise */
    char data[8], way[80];
} contest_result;

/* Lists the champions that have met a challenger, in order. Returns how many there are. */
size_t scoreboard_results(scoreboard *board, contest_result results[CONTESTS]);
