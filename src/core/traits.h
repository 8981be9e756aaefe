/* The collectives, and one row of traits for each. The table stands in the header, so that code
 * for one collective is compiled with its answers. */
#pragma once

#include "base/basics.h"

typedef enum {
    BARRIER,
    BCAST,
    REDUCE,
    ALLREDUCE,
    GATHER,
    GATHERV,
    SCATTER,
    SCATTERV,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLV,
    ALLTOALLW,
    REDUCE_SCATTER,
    REDUCE_SCATTER_BLOCK,
    SCAN,
    EXSCAN,
    NEIGHBOR_ALLGATHER,
    NEIGHBOR_ALLGATHERV,
    NEIGHBOR_ALLTOALL,
    NEIGHBOR_ALLTOALLV,
    NEIGHBOR_ALLTOALLW,
    COLLECTIVES,
    GLOBAL_COLLECTIVES = NEIGHBOR_ALLGATHER /* those that need no topology come first */
} collective;

/* Who sends to whom. In the last two, a rank receives from the ranks up to or below itself. */
typedef enum { ALL_TO_ALL, ROOT_TO_ALL, ALL_TO_ROOT, UP_TO_SELF, BELOW_SELF } coll_direction;

typedef struct {
    const char *name;
    coll_direction direction;
    bool reduces;  /* a receiver combines the senders' blocks */
    bool collects; /* it keeps each of them, side by side */
    bool personal; /* a sender has another block for each receiver */
    bool uneven;   /* the arguments list each block's size */
    bool by_edge;  /* "all" are a rank's neighbours, and it has a block for each edge */
} coll_traits;

ALWAYS_INLINE const coll_traits *traits_of(collective which)
{
    static const coll_traits table[COLLECTIVES] = {
        [BARRIER] = {"barrier", ALL_TO_ALL, .reduces = false},
        [BCAST] = {"bcast", ROOT_TO_ALL, .reduces = false},
        [REDUCE] = {"reduce", ALL_TO_ROOT, .reduces = true},
        [ALLREDUCE] = {"allreduce", ALL_TO_ALL, .reduces = true},
        [GATHER] = {"gather", ALL_TO_ROOT, .collects = true},
        [GATHERV] = {"gatherv", ALL_TO_ROOT, .collects = true, .uneven = true},
        [SCATTER] = {"scatter", ROOT_TO_ALL, .personal = true},
        [SCATTERV] = {"scatterv", ROOT_TO_ALL, .personal = true, .uneven = true},
        [ALLGATHER] = {"allgather", ALL_TO_ALL, .collects = true},
        [ALLGATHERV] = {"allgatherv", ALL_TO_ALL, .collects = true, .uneven = true},
        [ALLTOALL] = {"alltoall", ALL_TO_ALL, .collects = true, .personal = true},
        [ALLTOALLV] = {"alltoallv", ALL_TO_ALL, .collects = true, .personal = true, .uneven = true},
        [ALLTOALLW] = {"alltoallw", ALL_TO_ALL, .collects = true, .personal = true, .uneven = true},
        [REDUCE_SCATTER] = {"reduce_scatter", ALL_TO_ALL, .reduces = true, .personal = true,
                            .uneven = true},
        [REDUCE_SCATTER_BLOCK] = {"reduce_scatter_block", ALL_TO_ALL, .reduces = true,
                                  .personal = true},
        [SCAN] = {"scan", UP_TO_SELF, .reduces = true},
        [EXSCAN] = {"exscan", BELOW_SELF, .reduces = true},
        [NEIGHBOR_ALLGATHER] = {"neighbor_allgather", ALL_TO_ALL, .collects = true,
                                .by_edge = true},
        [NEIGHBOR_ALLGATHERV] = {"neighbor_allgatherv", ALL_TO_ALL, .collects = true,
                                 .uneven = true, .by_edge = true},
        [NEIGHBOR_ALLTOALL] = {"neighbor_alltoall", ALL_TO_ALL, .collects = true, .personal = true,
                               .by_edge = true},
        [NEIGHBOR_ALLTOALLV] = {"neighbor_alltoallv", ALL_TO_ALL, .collects = true,
                                .personal = true, .uneven = true, .by_edge = true},
        [NEIGHBOR_ALLTOALLW] = {"neighbor_alltoallw", ALL_TO_ALL, .collects = true,
                                .personal = true, .uneven = true, .by_edge = true},
    };
    return &table[which];
}

ALWAYS_INLINE const char *collective_name(collective which)
{
    return traits_of(which)->name;
}

/* Ignores letter case. COLLECTIVES if there is none of that name. */
collective collective_named(const char *name);

ALWAYS_INLINE bool collective_reduces(collective which)
{
    return traits_of(which)->reduces;
}

ALWAYS_INLINE bool collective_has_root(collective which)
{
    return traits_of(which)->direction == ROOT_TO_ALL || traits_of(which)->direction == ALL_TO_ROOT;
}

ALWAYS_INLINE bool is_prefix_sum(collective which)
{
    return traits_of(which)->direction == UP_TO_SELF || traits_of(which)->direction == BELOW_SELF;
}

ALWAYS_INLINE bool is_neighborhood(collective which)
{
    return traits_of(which)->by_edge;
}

/* Gather, allgather and their v-forms. */
ALWAYS_INLINE bool is_gather(collective which)
{
    return traits_of(which)->collects && !traits_of(which)->personal && !is_neighborhood(which);
}

ALWAYS_INLINE bool is_scatter(collective which)
{
    return traits_of(which)->personal && traits_of(which)->direction == ROOT_TO_ALL;
}

ALWAYS_INLINE bool is_all_to_all(collective which)
{
    return traits_of(which)->personal && traits_of(which)->collects && !is_neighborhood(which);
}

ALWAYS_INLINE bool is_reduce_scatter(collective which)
{
    return traits_of(which)->personal && traits_of(which)->reduces;
}

/* Whether some buffer has a block for each rank. */
ALWAYS_INLINE bool has_rank_blocks(collective which)
{
    return traits_of(which)->personal || traits_of(which)->collects;
}

/* All but the barrier and the broadcast. */
ALWAYS_INLINE bool has_send_buffer(collective which)
{
    return has_rank_blocks(which) || traits_of(which)->reduces;
}

ALWAYS_INLINE bool takes_in_place(collective which)
{
    return has_send_buffer(which) && !is_neighborhood(which);
}

/* Whether a block's size is known only to its sender and its receiver. */
ALWAYS_INLINE bool only_pairs_know_sizes(collective which)
{
    const coll_traits *const t = traits_of(which);
    return t->by_edge || (t->uneven && !t->reduces && (t->personal || t->direction == ALL_TO_ROOT));
}

/* Whether all ranks are given the same list of sizes. */
ALWAYS_INLINE bool all_list_sizes(collective which)
{
    return traits_of(which)->uneven && !only_pairs_know_sizes(which);
}
