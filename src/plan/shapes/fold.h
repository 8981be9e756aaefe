/* Any number of ranks as a power of two. The first few ranks pair up, and the even one of each pair
 * takes a seat for both. Seats keep rank order. */
#pragma once

#include "base/basics.h"

static inline bool is_power_of_two(int n)
{
    return (n & (n - 1)) == 0;
}

typedef struct {
    int seats, pairs;
    int seat;    /* mine, or NOBODY */
    int partner; /* the other rank of my pair, or NOBODY */
} fold;

static inline fold fold_of(int ranks, int rank)
{
    int seats = 1;
    while (seats <= ranks / 2)
        seats *= 2;
    const int pairs = ranks - seats;
    if (rank >= 2 * pairs)
        return (fold){seats, pairs, rank - pairs, NOBODY};
    return (fold){seats, pairs, rank % 2 ? NOBODY : rank / 2, rank ^ 1};
}

/* The seat after the last gives the number of ranks. */
static inline int rank_in_seat(const fold *f, int seat)
{
    return seat + (seat < f->pairs ? seat : f->pairs);
}
