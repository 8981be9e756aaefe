/* The node path: collectives among ranks that share a pool. */
#pragma once

#include "shm/transfer.h"

/* From agreed facts alone: whether the node path takes a call. */
bool node_serves(const problem *x);
bool node_can_slice(const problem *x);

/* Describes the call, picks its algorithm and begins it. The call stays where it is. */
void node_begin(transfer *x, team *t, const call *c, form shape);
const node_algorithm *node_sum_in_two_copies(const team *t, const problem *x, form shape);

/* A blocking call, from start to end. */
status node_run(team *t, const call *c);
/* Waits for the next call, a bcast or a scatter from another rank, and gives its root's size. */
status node_peek(team *t, collective which, int root, size_t *bytes);
