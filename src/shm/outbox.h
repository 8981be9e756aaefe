/* What a rank shows the others of one channel. Each word has one writer, the outbox's owner, unless
 * its comment says otherwise. */
#pragma once

#include "shm/nap.h"
#include "shm/pool.h"

#include <stdatomic.h>

/* The number of a call, and below it a round of that call. Ranks need not agree on how many rounds
 * a call has. The numbers wrap. */
typedef uint64_t step_number;

enum { ROUND_BITS = 24, LAST_ROUND = (1 << ROUND_BITS) - 1 };

static inline bool has_reached_step(step_number count, step_number step)
{
    return count - step <= INT64_MAX;
}

enum { OUTBOX_SLOTS = 16, SLOT_SIZE = 128, SLOT_BYTES = SLOT_SIZE - 2 * sizeof(uint64_t) };

typedef enum { IN_SLOT, IN_POOL, IN_PINGPONG, BY_COURIER } whereabouts;

/* A label has, from the bottom: the whereabouts, a mark for the algorithm's own use, the call's
 * signature, and the size of a block as the sender sees it. */
enum { WHEREABOUTS_MASK = 3, LABEL_MARK = 4, SIGNATURE_SHIFT = 3, SIZE_SHIFT = 24 };
enum { SIGNATURE_MASK = (1 << SIZE_SHIFT) - (1 << SIGNATURE_SHIFT) };

/* To a message that does not fit its slot. */
typedef struct {
    pool_ref ref; /* or the sender's own address of what the courier carries */
    size_t bytes;
    size_t note; /* for the algorithm's own use */
} directions;

/* The shortest messages share the flag's line. Readers fetch the other line along with that. */
typedef struct {
    _Alignas(SLOT_SIZE) uint64_t label;
    /* The step. Released once the message is whole, and acquired before any of it is read. */
    _Atomic uint64_t stamp;
    union {
        _Alignas(uint64_t) char data[SLOT_BYTES];
        directions elsewhere;
    };
} slot;
_Static_assert(sizeof(slot) == SLOT_SIZE, "a short message travels with its flag");

typedef struct {
    _Alignas(APART) slot slots[OUTBOX_SLOTS];

    /* Released after the owner's last look at the messages up to this step, and acquired before
     * their senders use that memory again. */
    _Alignas(APART) _Atomic step_number finished;
    /* The first step of its latest call, plus the signature. Relaxed: it guards no data. */
    _Atomic uint64_t latest_call;
    /* Hints for ranks that share a processor. Relaxed. */
    _Atomic step_number waiting_in;
    atomic_int processor;
    bell bell;
    /* Its latest timed call, which publishes that call's start. Each rank stores its own and then
     * loads the others', so only sequential consistency lets the last one see them all. */
    _Atomic uint64_t lap, lap_start;

    /* The process's overflow_tables while this channel has messages there, and otherwise 0.
     * Relaxed: each of their slots has its own stamp. */
    _Alignas(APART) _Atomic pool_ref overflow;
    /* Only the first rank's is used. Any rank sets it, once, to the status that ends the channel.
     * It guards no data. */
    atomic_int failure;
    /* These are set before the ranks connect. */
    uint64_t salt;       /* tells this channel's stamps from others' among the overflow slots */
    int tag;             /* of the courier's messages */
    pool_ref scoreboard; /* the owner's, in its blocking outbox */
} outbox;

/* A sender that is further ahead than its own slots allow takes one of its process's. Each table
 * of those is twice as long as the last. */
enum { OVERFLOW_SLOTS = 2048, OVERFLOW_WAYS = 2, OVERFLOW_TABLES = 16 };

/* Each is released once, when it is clear, and acquired before its slots are read. */
typedef _Atomic pool_ref overflow_tables[OVERFLOW_TABLES];

/* The golden stride keeps the rounds of successive calls apart. */
static inline size_t overflow_index(uint64_t salt, step_number step, size_t table, size_t way)
{
    const size_t slots = (size_t)OVERFLOW_SLOTS << table;
    return ((salt >> 32) + (step >> ROUND_BITS) * 2531 + step + way * (slots / 2)) & (slots - 1);
}
