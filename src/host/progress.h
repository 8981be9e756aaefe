/* Keeps Tutti's pending work moving while the rank is inside any MPI call, through a hook in the
 * host's own progress loop. */
#pragma once

#include "base/basics.h"

#include <mpi.h>

typedef struct pending {
    /* Never blocks, and returns whether the work has ended. Then `finish` may free it. */
    bool (*advance)(struct pending *);
    void (*finish)(struct pending *);
    struct pending *next;
} pending;

void progress_start(void);
void progress_before_finalize(void);
void progress_stop(void);
/* Whether this host has a hook. */
bool progress_is_hooked(void);

/* Where MPI_Finalize has dropped the hook, does its work once. Returns whether any is left. */
bool progress_without_hook(void);

/* The lock guards all pending work and what it runs on. Its holder never waits for another rank. */
void progress_lock(void);
void progress_unlock(void);
/* With the lock. */
void progress_add(pending *p);

/* MPI_Testsome, in a form that may be called from the hook. */
int progress_test_some(int count, MPI_Request *requests, int *ended_count, int *ended);
