/* Keeps Tutti's pending work moving while the rank is inside any MPI call, through a hook in the
 * host's progress loop: its own, or else wait_loop.h's. Where neither will do, through a thread. */
#pragma once

#include "mpi/host/pending.h"

#include <mpi.h>

/* Collective over the job. */
void progress_start(void);
void progress_before_finalize(void);
void progress_stop(void);
/* Agreed: whether every rank has one of those. */
bool progress_is_hooked(void);
/* Agreed: whether some rank has the thread, which must run none of the program's code. */
bool progress_has_thread(void);
/* Whether MPI_Finalize has dropped them, so that only progress_poll moves Tutti's work. */
bool progress_needs_polling(void);

/* Lets the host move its messages, and with them Tutti's work. */
void progress_poll(void);
/* Whether that gives up the processor when idle, as Open MPI does on a node that it knows to be
 * full. */
bool progress_poll_yields(void);
/* After pending_leave with more to do, and without the lock. */
void progress_arm(void);

/* Looks for one of Tutti's messages from any rank. MPICH's hook must not, and finds none. */
bool progress_probe(int tag, MPI_Status *result);
/* MPI_Wait for one of Tutti's own messages, whose errors are only returned. */
int progress_wait(MPI_Request *request, MPI_Status *result);
/* MPI_Testsome likewise, in a form that may be called from the hook. It sets each status's
 * MPI_ERROR. */
void progress_test_some(int count, MPI_Request *requests, int *ended_count, int *ended,
                        MPI_Status *statuses);
