/* What algorithms write plans with. A step waits for earlier ones that touch the same bytes.
 * Empty spans emit nothing, and a failure sticks to the plan, so no call needs a check. */
#pragma once

#include "plan/plan.h"

/* An algorithm is called once for each round, and each time claims all its rounds and scratch in
 * the same order. It emits steps only under a claim that returned true. So one algorithm runs
 * another by calling it. A round should hold no more than a few hundred steps. */

/* Claims the next `count` rounds. If one of them is being built, says which in *i. */
static inline bool plan_rounds(plan *p, size_t count, size_t *i)
{
    *i = p->rounds_built - p->rounds; /* wraps, and so is out of range, for a later claim */
    p->rounds += count;
    return *i < count;
}

static inline bool plan_round(plan *p)
{
    size_t i;
    return plan_rounds(p, 1, &i);
}

typedef struct {
    size_t turn, end;
} repetition;

/* Claims `turns` times `rounds` rounds. If one of them is being built, says in which turn, and the
 * caller then claims that turn's rounds, or fewer, and calls plan_end_repeat. */
static inline bool plan_repeat(plan *p, size_t turns, size_t rounds, repetition *r)
{
    size_t i;
    if (!plan_rounds(p, turns * rounds, &i))
        return false;
    *r = (repetition){i / rounds, p->rounds};
    p->rounds = p->rounds_built - i % rounds;
    return true;
}

static inline void plan_end_repeat(plan *p, const repetition *r)
{
    p->rounds = r->end;
}

/* A plan that only counts the claims made on it. */
static inline plan plan_for_counting(void)
{
    return (plan){.rounds_built = SIZE_MAX};
}

/* Claims scratch. Call it outside any round's `if`. */
static inline span plan_scratch(plan *p, size_t bytes)
{
    const span claimed = {AREA_SCRATCH, p->scratch_bytes, bytes};
    p->scratch_bytes += round_up(bytes, CACHE_LINE);
    return claimed;
}

/* Room that keeps its contents from round to round, for one algorithm of a plan. NULL if memory ran
 * out. */
size_t *plan_table(plan *p, size_t count);

/* These go around each call of the algorithm. The second says whether more rounds follow. */
static inline void plan_begin_round(plan *p)
{
    p->rounds = p->scratch_bytes = 0;
}

static inline bool plan_end_round(plan *p)
{
    return ++p->rounds_built < p->rounds && !p->failed;
}

void plan_send(plan *p, int peer, span from);
void plan_recv(plan *p, int peer, span to);
void plan_signal(plan *p, int peer);
void plan_await(plan *p, int peer);

typedef enum { OWN_FIRST, INCOMING_FIRST } operand_order;

void plan_contribute(plan *p, int peer, span from);
void plan_combine(plan *p, int peer, span to, span own, operand_order order);

/* A copy onto itself emits nothing. */
void plan_copy(plan *p, span to, span from);
void plan_reduce(plan *p, span to, span left, span right);

/* For blocks that travel in cells, outside any group. These emit even if the block is empty. */
void plan_enclose(plan *p, span cell, span from);
void plan_disclose(plan *p, int sender, span to, span cell);

void plan_node(plan *p, collective which, int root, span to, span from);

/* All later steps wait for all earlier ones. */
void plan_fence(plan *p);

/* Ranks numbered anew: rank r is members[r], or else the one r ahead of `first` among `ranks`. */
typedef struct group {
    const int *members;
    int first, ranks;
    /* With places, rank r is members[places[r]], except that `stand_in` is rank `replaced`. */
    const int *places;
    int replaced, stand_in;
    const struct group *outer; /* set by plan_enter */
} group;

/* Between these two, peers are ranks of the group. Groups nest. */
static inline void plan_enter(plan *p, group *inner)
{
    inner->outer = p->group;
    p->group = inner;
}

static inline void plan_leave(plan *p)
{
    p->group = p->group->outer;
}
