/* Info keys such as tutti_bcast, which steer the collectives of one communicator. */
#pragma once

#include <mpi.h>
#include <stdbool.h>

bool hints_are_given(MPI_Info info);
/* Collective over the communicator. Returns an MPI error code; after one, nothing has changed. */
int hints_apply(MPI_Comm comm, MPI_Info info);
