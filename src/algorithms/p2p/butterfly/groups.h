/* The levels of a butterfly with a radix. At each, a group of up to so many ranks shares out what
 * it holds of the data. The nearest ranks hold the most, so most of the data stays within a node or
 * a switch. */
#pragma once

#include "algorithms/parts.h"

/* The size of the next level's groups, where so many groups are left to join. */
size_t group_size(size_t rest, size_t radix);

/* This rank's group at one level. Its members lie `distance` apart. */
typedef struct {
    int distance, size, digit;
    blocks shares; /* of the sum */
} level;

level level_at(const task *x, int distance, span held);

static inline int member(const task *x, const level *l, int digit)
{
    return x->rank + (digit - l->digit) * l->distance;
}

/* Who gets all the shares of a level. Its *heads* are the ranks on the way to rank 0. */
typedef enum { ALL, HEADS, ALL_BUT_HEADS } collectors;

void collect_shares(plan *p, const task *x, const level *l, collectors who);

/* One way through the levels, with all ranks taking part, and the two ways of a call with a root or
 * without. */
formula butterfly_swaps_cost, butterfly_rooted_cost, butterfly_allreduce_cost;

extern const condition when_smooth;
