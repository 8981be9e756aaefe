#include "cost/outline.h"

static bool is_all_to_all(collective which)
{
    return which == ALLTOALL || which == ALLTOALLV || which == ALLTOALLW;
}

static size_t typical_bytes(const problem *x)
{
    switch (x->collective) {
    case GATHERV:
    case SCATTERV:
    case ALLTOALLV:
    case ALLTOALLW:
        return KiB;
    case ALLGATHERV:
    case REDUCE_SCATTER:
        return divide_up(x->bytes, (size_t)x->ranks);
    default:
        return x->bytes;
    }
}

/* A program whose sizes keep changing then still asks only a few questions. */
static size_t size_class(size_t bytes)
{
    const int dropped = bytes < 8 ? 0 : 61 - __builtin_clzll(bytes);
    return bytes ? (((bytes - 1) >> dropped) + 1) << dropped : 0;
}

outline outline_of(const problem *x, const link_model *wish)
{
    const placement *const where = x->placement;
    const int traits = (!where || where->in_order ? TRAIT_IN_ORDER : 0) |
                       (x->shares_memory ? TRAIT_SHARES_MEMORY : 0) |
                       (x->commutes ? TRAIT_COMMUTES : TRAIT_ROOT_IS_FIRST * (x->root == 0)) |
                       (x->in_place && is_all_to_all(x->collective) ? TRAIT_IN_PLACE : 0) |
                       (x->remote_ranks ? TRAIT_BETWEEN_GROUPS : 0);
    return (outline){link_between(where, wish),
                     size_class(smaller(typical_bytes(x), MOST_BYTES)),
                     x->ranks + x->remote_ranks,
                     where ? where->nodes : 1,
                     where ? where->widest : x->ranks,
                     x->collective,
                     traits};
}
