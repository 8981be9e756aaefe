#include "choose/defaults.h"

#include "shapes/fold.h"

/* Up to SHORT bytes a message costs about its latency. A SEGMENT is long enough to hide that, and
 * below the size at which MPIs' TCP transports wait for the receiver. */
#define SHORT (8 * KiB)
#define SEGMENT (32 * KiB)
/* Past this, an algorithm whose scratch grows with the vector gives way to a pipeline. */
#define HUGE_VECTOR (64 * MiB)

/* Past MANY_RANKS, no rank deals with all others unless the collective leaves no choice. */
enum { FEW_RANKS = 8, MANY_RANKS = 4096 };

static method plain(algorithm_index which)
{
    return method_of(&catalogue[which]);
}

static method segmented(algorithm_index which, size_t segment_bytes)
{
    method how = plain(which);
    how.value[PARAMETER_SEGMENT] = segment_bytes;
    return how;
}

static size_t per_rank(const problem *x)
{
    return x->bytes / (size_t)x->ranks;
}

/* A chain is best once it spends most of its time full. */
static bool fills_chain(const problem *x)
{
    return per_rank(x) >= 2 * SEGMENT;
}

static method for_bcast(const problem *x)
{
    if (x->ranks <= 2)
        return plain(BCAST_linear);
    if (x->bytes <= SHORT)
        return plain(BCAST_knomial);
    if (x->bytes < 2 * SEGMENT)
        return plain(BCAST_binomial);
    return segmented(fills_chain(x) ? BCAST_pipeline : BCAST_split_binary, SEGMENT);
}

static method for_reduce(const problem *x)
{
    if (!algorithm_applies(&catalogue[REDUCE_binomial], x))
        return segmented(REDUCE_in_order_binary, SEGMENT);
    if (x->bytes <= SEGMENT)
        return plain(REDUCE_binomial);
    return segmented(fills_chain(x) ? REDUCE_pipeline : REDUCE_binary, SEGMENT);
}

static method for_allreduce(const problem *x)
{
    if (x->bytes <= SHORT)
        return plain(ALLREDUCE_recursive_doubling);
    if (x->commutes && per_rank(x) >= SEGMENT && x->ranks <= MANY_RANKS)
        return plain(ALLREDUCE_segmented_ring);
    return x->bytes <= HUGE_VECTOR ? plain(ALLREDUCE_rabenseifner)
                                   : segmented(ALLREDUCE_tree, 4 * SEGMENT);
}

static bool forwards_blocks(const problem *x)
{
    return x->ranks > MANY_RANKS || (x->ranks > FEW_RANKS && x->bytes <= SHORT / 2);
}

static method for_allgather(const problem *x, size_t block, algorithm_index doubling,
                            algorithm_index bruck, algorithm_index ring)
{
    if (block >= SHORT)
        return plain(ring);
    return plain(is_power_of_two(x->ranks) ? doubling : bruck);
}

static method for_alltoall(const problem *x)
{
    if (x->ranks > 2 * FEW_RANKS && x->bytes <= 256)
        return plain(ALLTOALL_bruck);
    if (x->in_place)
        return plain(ALLTOALL_in_place);
    return plain(x->bytes <= SEGMENT ? ALLTOALL_linear : ALLTOALL_linear_sync);
}

static method for_reduce_scatter(const problem *x, size_t block, algorithm_index halving,
                                 algorithm_index nonoverlapping, algorithm_index pairwise)
{
    if (block >= SHORT || x->ranks <= 2)
        return plain(pairwise);
    return plain(x->commutes ? halving : nonoverlapping);
}

static method for_scan(const problem *x, algorithm_index doubling, algorithm_index linear)
{
    return per_rank(x) >= SHORT || x->bytes > HUGE_VECTOR ? segmented(linear, SEGMENT)
                                                          : plain(doubling);
}

method default_method(const problem *x, const link_model *wish)
{
    (void)wish;
    if (x->remote_ranks) /* MPI has no scans between groups */
        return method_of(algorithm_named(x->collective, "inter"));
    switch (x->collective) {
    case BCAST:
        return for_bcast(x);
    case REDUCE:
        return for_reduce(x);
    case ALLREDUCE:
        return for_allreduce(x);
    case GATHER:
        return plain(forwards_blocks(x) ? GATHER_binomial : GATHER_linear);
    case GATHERV:
        return plain(GATHERV_linear);
    case SCATTER:
        return plain(forwards_blocks(x) ? SCATTER_binomial : SCATTER_linear);
    case SCATTERV:
        return plain(SCATTERV_linear);
    case ALLGATHER:
        return for_allgather(x, x->bytes, ALLGATHER_recursive_doubling, ALLGATHER_bruck,
                             ALLGATHER_ring);
    case ALLGATHERV:
        return for_allgather(x, per_rank(x), ALLGATHERV_recursive_doubling, ALLGATHERV_bruck,
                             ALLGATHERV_ring);
    case ALLTOALL:
        return for_alltoall(x);
    case ALLTOALLV:
        return plain(x->in_place ? ALLTOALLV_in_place : ALLTOALLV_linear);
    case ALLTOALLW:
        return plain(x->in_place ? ALLTOALLW_in_place : ALLTOALLW_linear);
    case REDUCE_SCATTER:
        return for_reduce_scatter(x, per_rank(x), REDUCE_SCATTER_recursive_halving,
                                  REDUCE_SCATTER_nonoverlapping, REDUCE_SCATTER_pairwise);
    case REDUCE_SCATTER_BLOCK:
        return for_reduce_scatter(x, x->bytes, REDUCE_SCATTER_BLOCK_recursive_halving,
                                  REDUCE_SCATTER_BLOCK_nonoverlapping,
                                  REDUCE_SCATTER_BLOCK_pairwise);
    case SCAN:
        return for_scan(x, SCAN_recursive_doubling, SCAN_linear);
    case EXSCAN:
        return for_scan(x, EXSCAN_recursive_doubling, EXSCAN_linear);
    default:
        return plain(BARRIER_dissemination);
    }
}
