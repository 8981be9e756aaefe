/* All that the cost model knows of a call. Calls with equal outlines get the same method. */
#pragma once

#include "algorithms/catalogue.h"
#include "cost/link.h"

typedef struct {
    double latency, overhead, bandwidth; /* of the link between the nodes */
    size_t eager;
    size_t bytes; /* of the vector, or of an average block; rounded up to three binary digits */
    int ranks, nodes, widest;
    collective collective;
    int traits;
} outline;

enum {
    TRAIT_IN_ORDER = 1 << 0, /* as in the placement */
    TRAIT_SHARES_MEMORY = 1 << 1,
    TRAIT_COMMUTES = 1 << 2,
    TRAIT_STREAM = 1 << 3, /* the link is TCP */
    /* These only decide which algorithms apply. */
    TRAIT_ROOT_IS_FIRST = 1 << 4,
    TRAIT_IN_PLACE = 1 << 5,
    TRAIT_BETWEEN_GROUPS = 1 << 6,
};

outline outline_of(const problem *x, const link_model *wish);

static inline bool outlines_equal(const outline *a, const outline *b)
{
    return a->bytes == b->bytes && a->collective == b->collective && a->traits == b->traits &&
           a->ranks == b->ranks && a->nodes == b->nodes && a->widest == b->widest &&
           a->latency == b->latency && a->overhead == b->overhead && a->bandwidth == b->bandwidth &&
           a->eager == b->eager;
}
