/* Starts Tutti after the host has started, once in a process's life, and stops it. */
#pragma once

#include <mpi.h>
#include <stdbool.h>

/* Before the host's MPI_Init. */
void lifecycle_prepare(void);
/* Takes and returns the outcome of the host's MPI_Init. Tutti then stops in MPI_Finalize, unless a
 * session has started it before. */
int lifecycle_start(int code);

/* ---- For sessions.h ---- */

/* Several threads may call MPI from now on. */
void lifecycle_allow_threads(void);
/* Unless Tutti starts later, the job's first rank reports alone as it exits. */
void lifecycle_await(bool is_first_rank);

/* A thread holds this lock while it starts Tutti, and asks the question under it. */
bool lifecycle_try_lock(void);
void lifecycle_unlock(void);
bool lifecycle_has_begun(void);
/* Whether the job tolerates faults, so that no rank may wait for another any more. */
bool lifecycle_has_parted(void);

/* Both are collective over the job. `world` becomes Tutti's own. */
void lifecycle_start_on(MPI_Comm world);
void lifecycle_stop(void);
