/* A program that makes and frees communicators over and over mostly makes the same ones. So the
 * contexts of the latest few are kept, and a new communicator of the same ranks goes on with one.
 */
#pragma once

#include "mpi/comm/context.h"

/* Before the host frees a communicator. MPI_GROUP_NULL if its context is of no further use. */
MPI_Group recycling_prepare(const context *x);
/* Afterwards. It takes over that group, and one user's place. */
void recycling_keep(context *x, MPI_Group group);

/* Collective over the parent, just after its ranks have made a communicator, or got MPI_COMM_NULL.
 * Gives a context on all ranks that have one, or on none. */
context *recycling_find(context *parent, MPI_Comm made);

void recycling_stop(void);
