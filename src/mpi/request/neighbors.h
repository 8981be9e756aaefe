/* A neighbourhood collective that runs as envelopes over the host's messages. If its algorithm goes
 * by node, the edges within a node are served in shared memory meanwhile. */
#pragma once

#include "mpi/comm/context.h"

/* From start to end. The call and the method stay where they are, here and below. */
status neighbors_run(context *x, const call *c, const method *how);

typedef struct neighbor_call neighbor_call;

/* Begins the part in shared memory, so it is called in the order of the starts. NULL without
 * memory. */
neighbor_call *neighbors_begin(context *x, const call *c, const method *how);
/* These return STATUS_PENDING until it has ended, and then it is gone. */
status neighbors_start(neighbor_call *n, messenger *m);
status neighbors_advance(neighbor_call *n);
/* In place of the start. */
status neighbors_fail(neighbor_call *n, status why);
