/* Runs a shared-memory algorithm. The method must apply to the call. */
#pragma once

#include "algorithms/catalogue.h"
#include "shm/transfer.h"

/* Describes the call and begins it. The call stays where it is. */
void shm_begin(transfer *x, team *t, const call *c, const method *how, form shape);

/* A blocking call, from start to end. */
status shm_run(team *t, const call *c, const method *how);
/* Waits for the next call, a bcast or a scatter from another rank, and gives its root's size. */
status shm_peek(team *t, const method *how, int root, size_t *bytes);
