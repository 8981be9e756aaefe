/* Sets of collectives, with a bit for each. */
#pragma once

#include "core/problem.h"

enum {
    GATHERS = 1 << GATHER | 1 << GATHERV,
    SCATTERS = 1 << SCATTER | 1 << SCATTERV,
    ALLGATHERS = 1 << ALLGATHER | 1 << ALLGATHERV,
    ALLTOALLS = 1 << ALLTOALL | 1 << ALLTOALLV | 1 << ALLTOALLW,
    SHARED_OUT = 1 << REDUCE_SCATTER | 1 << REDUCE_SCATTER_BLOCK,
    MOVING = 1 << BCAST | GATHERS | SCATTERS | ALLGATHERS | ALLTOALLS,
    REDUCING = 1 << REDUCE | 1 << ALLREDUCE | 1 << SCAN | 1 << EXSCAN | SHARED_OUT,
    ALL_CALLS = 1 << BARRIER | MOVING | REDUCING,
};
