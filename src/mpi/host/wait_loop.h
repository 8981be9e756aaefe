/* A hook in a host that offers none. Tutti steps into a call that the host makes in each of its
 * waits: MPICH's to UCX, or Intel MPI's to sched_yield. A host with MPI_THREAD_MULTIPLE may hold
 * its lock there, so the hook is for the lower levels. */
#pragma once

#include <stdbool.h>

/* These two stand around the start of the host, which is when Intel MPI reads its variables. */
void wait_loop_prepare(void);
void wait_loop_tidy(void);

/* Collective over the job. Returns whether the host has been seen to reach the hook. */
bool wait_loop_find(void);
/* NULL ends the calls. */
void wait_loop_set_hook(void (*function)(void));
