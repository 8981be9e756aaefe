/* What sets Intel MPI apart from its kin. Both may be asked before MPI_Init. */
#pragma once

#include <stdbool.h>

bool host_is_intel(void);

/* Whether its MPI_THREAD_MULTIPLE is the thread-split model, or has progress threads of its own.
 * Threads must then not share a communicator or a request, as they do with Tutti's. */
bool host_splits_threads(void);

/* Segments may arrive before their receives are posted, and with many such, Intel MPI hangs. */
bool host_hangs_on_segments(void);
