/* How ranks come to one answer in MPI_Init, where one that went its own way would hang the rest. */
#pragma once

#include "mpi/host/functions.h"
#include "mpi/host/job.h"

static inline bool all_say(bool mine, MPI_Comm comm)
{
    int all = mine;
    host.MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, comm);
    return all;
}

/* The lowest rank of the world that says so, or NOBODY. */
static inline int first_to_say(bool mine, MPI_Comm comm)
{
    int first = mine ? job.rank : job.ranks;
    host.MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm);
    return first == job.ranks ? NOBODY : first;
}
