/* Any number of ranks as a power of two. The first few ranks pair up, and the even one of each pair
 * takes one position for both. Positions keep rank order. */
#pragma once

#include "base/basics.h"

static inline bool is_power_of_two(int n)
{
    return (n & (n - 1)) == 0;
}

typedef struct {
    int positions, pairs;
    int position; /* mine, or NOBODY */
    int partner;  /* the other rank of my pair, or NOBODY */
} fold;

static inline fold fold_of(int ranks, int rank)
{
    int positions = 1;
    while (positions <= ranks / 2)
        positions *= 2;
    const int pairs = ranks - positions;
    if (rank >= 2 * pairs)
        return (fold){positions, pairs, rank - pairs, NOBODY};
    return (fold){positions, pairs, rank % 2 ? NOBODY : rank / 2, rank ^ 1};
}

/* The position after the last gives the number of ranks. */
static inline int rank_at_position(const fold *f, int position)
{
    return position + (position < f->pairs ? position : f->pairs);
}
