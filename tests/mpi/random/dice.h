/* Seeded choices. Ranks that start from the same numbers make the same choices. */
#pragma once

#include "base/basics.h"

typedef uint64_t dice;

static inline uint64_t roll(dice *d)
{
    uint64_t x = *d += 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93U;
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93U;
    return x ^ x >> 32;
}

/* Independent dice for one use, such as a rank or a pair of ranks. */
static inline dice dice_for(dice d, int use)
{
    d = roll(&d) + (uint64_t)use;
    return roll(&d);
}

static inline int below(dice *d, int limit)
{
    return (int)(roll(d) % (uint64_t)limit);
}

static inline bool one_in(dice *d, int n)
{
    return below(d, n) == 0;
}

/* Fills `order` with 0 to n - 1 in a random order. */
static inline void shuffle(dice *d, int *order, int n)
{
    for (int i = 0; i < n; i++) {
        const int other = below(d, i + 1);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}
