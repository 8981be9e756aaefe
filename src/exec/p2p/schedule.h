/* Plans that are kept from call to call. */
#pragma once

#include "exec/p2p/script.h"

#include <sys/queue.h>

typedef struct schedule {
    plan plan;
    problem problem;
    method method;

    /* Where each round that has steps ends. Valid only in a whole schedule; one that is too long
     * to hold is cleared by its one user, who builds it as it goes. */
    bool whole;
    size_t *round_ends;
    size_t round_count, round_room;

    size_t *starts, start_room; /* a copy of the problem's, which outlasts the call */
    size_t users, footprint;
    script *script; /* or NULL. It gets one in its second blocking call */
    unsigned blocking_calls;
    LIST_ENTRY(schedule) link;
} schedule;

/* A host keeps reading for as long as data keeps coming. A rank that is short of processor time
 * would then pass nothing on before all has come. So where nodes share their processors, the
 * senders of a long plan keep only PACED_MESSAGES ahead of each receiver. */
enum { PACED_MESSAGES = 2 };
bool plan_is_paced(const problem *x);

/* Whether the runner cuts the messages. A plan cannot, if only a label tells a block's length, or
 * if a segment is shorter than an element. */
static inline bool plan_leaves_segments(const problem *x, const method *how)
{
    const size_t segment = how->value[PARAMETER_SEGMENT];
    return segment && (how->algorithm->carrier || x->unit > segment);
}

/* All zeros is an empty cache. */
typedef struct {
    LIST_HEAD(, schedule) recent; /* the most recently used first */
    schedule *spare;
} schedule_cache;

/* Whole unless it has more than about `most_steps`. NULL if memory ran out. */
schedule *schedule_acquire(schedule_cache *cache, const problem *x, const method *how,
                           size_t most_steps);
void schedule_release(schedule_cache *cache, schedule *s);
void schedule_cache_free(schedule_cache *cache);
