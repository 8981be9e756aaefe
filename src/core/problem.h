/* What a collective call asks for, free of MPI and of addresses. Sizes are bytes of the type
 * signature. A choice of path or algorithm may rest only on the fields marked "agreed". */
#pragma once

#include "core/neighborhood.h"
#include "core/placement.h"
#include "core/traits.h"

typedef enum { BLOCKING, NONBLOCKING, PERSISTENT, FORMS } form;

const char *form_name(form shape);

/* The root between two groups, as its own group sees it: MPI_ROOT and MPI_PROC_NULL. */
enum { ROOT_IS_ME = -2, ROOT_IS_BESIDE_ME = -3 };

typedef struct {
    collective collective; /* agreed */
    int ranks;             /* agreed */
    int rank;
    int root; /* agreed; 0 where there is none. Between groups, a remote rank or ROOT_IS_... */

    /* Between two groups, the size of the other; otherwise 0. As a peer, remote rank r has the
     * number ranks + r. */
    int remote_ranks;

    /* Agreed. The whole vector of bcast, reduce, allreduce, reduce_scatter and the scans; one
     * rank's block in gather, scatter, allgather, alltoall and reduce_scatter_block; the sum of
     * all blocks in allgatherv. 0 where only pairs know: gatherv, scatterv, alltoallv/w, and
     * between neighbours. */
    size_t bytes;
    /* Allgather and alltoall between groups: a block that arrives. `bytes` is one that leaves.
     * Between neighbours, the place for one. */
    size_t remote_bytes;

    /* Where a buffer has blocks of unequal size: one start per block, then the total, counted
     * as if the blocks lay packed in rank order. Otherwise NULL. Agreed for the output of
     * allgatherv and the input of reduce_scatter. */
    const size_t *in_starts, *out_starts;
    /* The block of this rank alone, in gatherv, scatterv and allgatherv. Between neighbours, one
     * that leaves. */
    size_t own_bytes;

    size_t unit;   /* agreed: a reduction may be cut only at multiples of this. Otherwise 1 */
    bool commutes; /* agreed */

    /* MPI_IN_PLACE: the input lies in the output buffer, where MPI says. At the root of a scatter
     * the output is left in the input buffer instead. Agreed only for the all-to-alls. */
    bool in_place;

    const placement *placement; /* agreed. NULL if all ranks share a node, and between groups */
    /* Agreed: the call may block in the node path's collectives among the ranks of each node. */
    bool shares_memory;

    /* Agreed: in an alltoallv, a receiver may name room for a block that is empty. */
    bool sends_empty;
    bool keeps_blocks_whole; /* agreed: see block_is_cut */

    const neighborhood *neighborhood; /* in a neighbourhood collective. It is not agreed */
} problem;

/* How many ranks this one exchanges blocks with. */
static inline int peers_of(const problem *x)
{
    return x->remote_ranks ? x->remote_ranks : x->ranks;
}

static inline bool rank_is_root(const problem *x)
{
    return x->root == (x->remote_ranks ? ROOT_IS_ME : x->rank);
}

/* Of the blocks in this rank's buffers. In a reduction it is agreed. */
size_t problem_longest_block(const problem *x);

enum { MOST_EARLY_SEGMENTS = 64 };

/* For a block whose segments may come before their receives are posted. The host must buffer those,
 * so one that would have many goes whole. */
static inline bool block_is_cut(const problem *x, size_t bytes, size_t segment)
{
    return segment && !x->keeps_blocks_whole && divide_up(bytes, segment) <= MOST_EARLY_SEGMENTS;
}

/* Whether each segment then waits until the one before is received, which keeps the queues short
 * where nodes share their processors. Outside an all-to-all, only if the hosts' senders wait too.
 */
static inline bool block_is_paced(const problem *x, size_t bytes)
{
    return bytes >= (is_all_to_all(x->collective) ? 48 : 64) * KiB && x->placement &&
           x->placement->shared_processors;
}
