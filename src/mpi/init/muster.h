/* The first meeting of the ranks, which cannot end if one of them has not loaded Tutti. */
#pragma once

#include <mpi.h>

/* A barrier over a communicator that the program has not used yet, within the MPI function of that
 * name. If it lasts, a line names the likely cause, and it goes on. */
void muster(MPI_Comm comm, const char *function);
