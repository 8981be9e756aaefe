/* All that the cost model knows of a call. Calls with equal outlines get the same method. */
#pragma once

#include "algorithms/catalogue.h"
#include "select/link.h"

typedef struct {
    link_model link; /* between the nodes */
    size_t bytes;    /* of the vector, or of an average block; rounded up to three binary digits */
    int ranks, remote_ranks; /* between groups, a root counts as a remote group of one */
    int nodes, widest;
    collective collective;
    int traits;
    int processors; /* as the placement's shared ones */
    int partners;   /* as in a setting */
    size_t excess;  /* as in a setting, rounded like the bytes */
} outline;

/* More than any rank can hold, and few enough that a radix times as many fit in a size_t. */
#define MOST_BYTES ((size_t)1 << 56)

enum {
    TRAIT_IN_ORDER = 1 << 0, /* as in the placement */
    TRAIT_SHARES_MEMORY = 1 << 1,
    TRAIT_COMMUTES = 1 << 2,
    TRAIT_REGULAR = 1 << 3,
    TRAIT_SENDS_EMPTY = 1 << 4,
    TRAIT_KEEPS_BLOCKS_WHOLE = 1 << 5,
    TRAIT_SHAPED = 1 << 6, /* as in the placement */
    /* These only decide which algorithms apply. */
    TRAIT_ROOT_IS_FIRST = 1 << 7,
    TRAIT_IN_PLACE = 1 << 8,
};

/* A program whose sizes keep changing then still asks only a few questions. */
static inline size_t size_class(size_t bytes)
{
    const unsigned dropped = bit_width(bytes / 8);
    return bytes ? (((bytes - 1) >> dropped) + 1) << dropped : 0;
}

outline outline_of(const problem *x, const link_model *preference);

static inline bool outlines_equal(const outline *a, const outline *b)
{
    return a->bytes == b->bytes && a->collective == b->collective && a->traits == b->traits &&
           a->ranks == b->ranks && a->remote_ranks == b->remote_ranks && a->nodes == b->nodes &&
           a->widest == b->widest && a->processors == b->processors && a->partners == b->partners &&
           a->excess == b->excess && a->link.kind == b->link.kind &&
           a->link.latency == b->link.latency && a->link.overhead == b->link.overhead &&
           a->link.bandwidth == b->link.bandwidth && a->link.eager == b->link.eager;
}
