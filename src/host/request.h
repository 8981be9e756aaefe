/* Nonblocking and persistent collectives, behind requests of the host's own. The first kind is a
 * generalized request. The second is a persistent receive, which a message to oneself completes. */
#pragma once

#include "host/accounts.h"
#include "host/invocation.h"
#include "host/progress.h"
#include "host/work.h"

typedef struct {
    pending pending; /* first, so that its functions can find the rest */
    MPI_Request handle;
    context *context, *own_context;
    invocation invocation;
    holds holds;
    work work;
    entry entry;
    status outcome;
    atomic_bool freed; /* by the program, or for a nonblocking one by either it or Tutti */
} request;

/* The caller describes its invocation, and then either issues or discards it. */
request *request_create(context *x);
/* Returns an MPI error class. */
int request_issue(request *r, const entry *e, MPI_Request *handle);
void request_discard(request *r);

/* These two take any request, and pass the host's on. */
int request_start(MPI_Request *handle);
int request_free(MPI_Request *handle);
bool requests_are_all_the_hosts(void);
