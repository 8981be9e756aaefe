/* Ranks on a circle. */
#pragma once

/* For 0 <= distance <= ranks. */
static inline int ahead(int rank, int distance, int ranks)
{
    return distance < ranks - rank ? rank + distance : distance - (ranks - rank);
}

static inline int behind(int rank, int distance, int ranks)
{
    return distance <= rank ? rank - distance : ranks - (distance - rank);
}

/* The distance after `distance` in 1, 2, 4 ..., or `ranks` after the last. Never overflows. */
static inline int doubled_within(int distance, int ranks)
{
    return distance < ranks - distance ? 2 * distance : ranks;
}
