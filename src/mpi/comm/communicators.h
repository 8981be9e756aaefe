/* Ties a context to each of the program's communicators. */
#pragma once

#include "mpi/comm/context.h"

/* Collective over the world. */
bool communicators_start(void);
/* Likewise, for an MPI_Init that follows a start by a session. */
void communicators_add_world(void);
void communicators_stop(void);

/* NULL if the communicator has none yet. */
context *context_of(MPI_Comm comm);
/* Collective over the communicator, and may block. Not for a job that a session has started: only
 * the call that makes a communicator can tell that it is not older than Tutti on some rank. */
context *context_attach(MPI_Comm comm);
/* For a call that has made a communicator or MPI_COMM_NULL, collectively over `parent` unless that
 * is MPI_COMM_NULL. It may block. */
void communicator_made(MPI_Comm comm, MPI_Comm parent);
/* Runs the host's MPI_Comm_free or MPI_Comm_disconnect. The context lasts until that returns. */
int communicator_free(MPI_Comm *comm, int (*host_free)(MPI_Comm *));
