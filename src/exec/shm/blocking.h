/* Runs a shared-memory algorithm. The method must apply to the call. */
#pragma once

#include "algorithms/catalogue.h"
#include "shm/transfer.h"

/* Its ranks then need each other until it has ended. */
static inline bool shm_sum_may_lend(const node *n, form shape)
{
    return shape == BLOCKING || n->always_progresses;
}

/* Describes the call and begins it. The call stays where it is. */
void shm_begin(transfer *x, team *t, const call *c, const method *how, form shape);

/* For the report: corrects a first guess by the steps in which its call ended, unless NULL. */
void shm_name_algorithm(method *how, const shm_steps *ran);

/* A blocking call, from start to end. */
status shm_run(team *t, const call *c, const method *how);
/* Waits for the next call, a bcast or a scatter from another rank, and gives its root's size. */
status shm_peek(team *t, const method *how, int root, size_t *bytes);
