/* Broadcasts n segments among any number of ranks in n - 1 + ceil(log2 p) rounds, the fewest
 * possible (Träff, "(Poly)Logarithmic time construction of round-optimal n-block broadcast
 * schedules"). In each round a rank sends one segment and receives one, over the skips of a
 * circulant graph in turn. One pass over the skips is a phase. The root is rank 0. */
#pragma once

#include "base/basics.h"

enum { MOST_SKIPS = 31 };

typedef struct {
    int ranks, rank, skips;
    int skip[MOST_SKIPS + 1]; /* rising from 1; skip[skips] is the rank count */
    /* By skip: the segment, counted from the first of this phase. Most are of the phase before. */
    int8_t receives[MOST_SKIPS], sends[MOST_SKIPS];
} broadcast_schedule;

/* For two ranks or more. It lasts until this thread asks for another. */
const broadcast_schedule *broadcast_schedule_of(int ranks, int rank);

static inline size_t broadcast_rounds(const broadcast_schedule *s, size_t segments)
{
    return segments ? segments - 1 + (size_t)s->skips : 0;
}

#define NO_SEGMENT SIZE_MAX

typedef struct {
    int source, target;
    size_t received, sent; /* or NO_SEGMENT */
} broadcast_round;

broadcast_round broadcast_round_at(const broadcast_schedule *s, size_t segments, size_t round);
