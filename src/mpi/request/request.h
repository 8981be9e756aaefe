/* Nonblocking and persistent collectives. A request's handle is a persistent request of the host's
 * that is never started: the host passes over it in any array, and completion.h stands in for the
 * host's waits and tests. */
#pragma once

#include "mpi/datatype/invocation.h"
#include "mpi/request/work.h"
#include "mpi/watch/accounts.h"

typedef enum { INACTIVE, ACTIVE, COMPLETE, ABANDONED } request_state;

typedef struct request {
    work work; /* first, so that its function can find the rest */
    MPI_Request handle;
    bool has_collective_handle; /* which is not used again */
    context *context, *own_context;
    bool is_described; /* or else its work has an eager form, and it has no invocation */
    invocation invocation;
    references references;
    entry entry;
    status outcome;
    _Atomic request_state state;
    LIST_ENTRY(request) by_handle, spare;
} request;

/* The caller describes its invocation, and then either issues or discards it. */
request *request_create(context *x, const arguments *a);
/* Returns an MPI error class. */
int request_issue(request *r, const entry *e, MPI_Request *handle);
/* The same for a nonblocking call whose work has only its eager form. `e` is NULL unless watched.
 */
void request_issue_eager(request *r, collective which, const entry *e, MPI_Request *handle);
void request_discard(request *r);
/* For a nonblocking call that has nothing left to do. False without memory. */
bool request_make_ended(context *x, MPI_Request *handle);

/* Whether any is active or complete. If not, the host can treat every handle as its own. */
bool requests_are_started(void);
/* NULL unless the handle is one of Tutti's, and active or complete. */
request *request_if_started(MPI_Request handle);
/* For one that is complete: makes it inactive, or frees it and nulls the handle. Returns its error
 * class, which has been raised. */
int request_retire(request *r, MPI_Request *handle);

/* These two take any request, and pass the host's on. */
int request_start(MPI_Request *handle);
int request_free(MPI_Request *handle);
bool requests_are_all_the_hosts(void);

void requests_stop(void);
