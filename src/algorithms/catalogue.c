#include "algorithms/parts.h"

static bool keeps_order(const problem *x)
{
    return x->commutes || x->root == 0;
}

static const condition ordered = {"the operation commutes, or the root is 0", keeps_order};

#define SEGMENT(bytes) .parameters[PARAMETER_SEGMENT] = {true, bytes}
#define RADIX(value) .parameters[PARAMETER_RADIX] = {true, value}
#define FANOUT(value) .parameters[PARAMETER_FANOUT] = {true, value}
#define WINDOW(value) .parameters[PARAMETER_WINDOW] = {true, value}
#define WHEN(condition) .when = (&(condition))
#define DEVICE .on_device = true

const algorithm catalogue[] = {
    {BARRIER, "tree", barrier_tree, .number = 6, RADIX(2), DEVICE},

    {BCAST, "linear", bcast_linear, .number = 1, DEVICE},
    {BCAST, "chain", bcast_chain, .number = 2, FANOUT(4), SEGMENT(0), DEVICE},
    {BCAST, "pipeline", bcast_pipeline, .number = 3, SEGMENT(0), DEVICE},
    {BCAST, "binary", bcast_binary, .number = 5, SEGMENT(0), DEVICE},
    {BCAST, "binomial", bcast_binomial, .number = 6, SEGMENT(0), DEVICE},
    {BCAST, "knomial", bcast_knomial, .number = 7, RADIX(4), SEGMENT(0), DEVICE},

    {REDUCE, "linear", reduce_linear, .number = 1, DEVICE},
    {REDUCE, "chain", reduce_chain, .number = 2, FANOUT(4), SEGMENT(0), WHEN(ordered), DEVICE},
    {REDUCE, "pipeline", reduce_pipeline, .number = 3, SEGMENT(0), WHEN(ordered), DEVICE},
    {REDUCE, "binary", reduce_binary, .number = 4, SEGMENT(0), WHEN(ordered), DEVICE},
    {REDUCE, "binomial", reduce_binomial, .number = 5, SEGMENT(0), WHEN(ordered), DEVICE},
    {REDUCE, "in_order_binary", reduce_in_order_binary, .number = 6, SEGMENT(0)},
    {REDUCE, "knomial", reduce_knomial, .number = 8, RADIX(4), SEGMENT(0), WHEN(ordered), DEVICE},
    {REDUCE, "kary", reduce_kary, RADIX(2), SEGMENT(0), WHEN(ordered), DEVICE},

    {ALLREDUCE, "tree", allreduce_tree, .number = 2, RADIX(2), SEGMENT(0), DEVICE},

    {GATHER, "linear", gather_linear, .number = 1, DEVICE},
    {GATHER, "binomial", gather_binomial, .number = 2, DEVICE},
    {GATHER, "linear_sync", gather_linear_sync, .number = 3},
    {GATHERV, "linear", gather_linear, .number = 0},

    {SCATTER, "linear", scatter_linear, .number = 1, DEVICE},
    {SCATTER, "binomial", scatter_binomial, .number = 2, DEVICE},
    {SCATTERV, "linear", scatter_linear, .number = 0},
};

const size_t catalogue_length = LENGTH(catalogue);
