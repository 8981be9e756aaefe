/* Two ways to do the same short piece of work, of which a process takes the faster.
 *
 * Now and then it times a pair of pieces, one in each way. The clearer the lead, the longer it
 * rests until the next pair, and an upset ends the rest. Threads may spoil a pair, but no more. */
#pragma once

#include "base/basics.h"

#include <stdatomic.h>

/* All zeros is a new one. Every word is relaxed. */
typedef struct {
    atomic_uint rest;            /* pieces until the next pair */
    atomic_uint heats;           /* pieces that have been timed */
    atomic_int lead;             /* of the rival, in pairs won */
    _Atomic uint64_t first_time; /* of the current pair, for each MiB */
} race;

/* One piece of work. */
typedef struct {
    bool by_rival; /* otherwise in the usual way */
    bool is_timed;
} heat;

static inline bool rival_leads(const race *r)
{
    return atomic_load_explicit(&r->lead, memory_order_relaxed) > 0;
}

static inline heat race_next(race *r)
{
    const unsigned rest = atomic_load_explicit(&r->rest, memory_order_relaxed);
    if (!rest) /* so each goes first as often */
        return (heat){__builtin_parity(atomic_load_explicit(&r->heats, memory_order_relaxed)),
                      true};
    atomic_store_explicit(&r->rest, rest - 1, memory_order_relaxed);
    return (heat){rival_leads(r), false};
}

/* Enters the time of a timed piece. */
void race_score(race *r, heat h, uint64_t nanoseconds, size_t bytes);
