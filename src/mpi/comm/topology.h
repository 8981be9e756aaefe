/* What a context knows of its communicator's topology. */
#pragma once

#include "mpi/comm/context.h"
#include "mpi/host/job.h"

/* A rank without edges may leave their calls out, and would then number the others differently. */
static inline bool serves_only_neighbors(const context *x)
{
    return x->topology.has_loner && !job.settings.reproducible;
}

/* Local. Sets x->blank.neighborhood, on first use, if there is a topology. False without memory. */
bool topology_describe(context *x, MPI_Comm comm);

/* Collective, in the call that makes a communicator from `parent`. Only a graph with several
 * ranks on some of several nodes does anything: it chooses its relays. A grid has no use for them,
 * since a rank's neighbours there are not each other's. */
void topology_prepare(context *x, MPI_Comm parent, bool makes_graph);
