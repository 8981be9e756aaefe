/* The algorithms by their C names, for the catalogue and for each other. */
#pragma once

#include "algorithms/task.h"

builder barrier_tree;
builder bcast_linear, bcast_chain, bcast_pipeline, bcast_binary, bcast_binomial, bcast_knomial;
builder reduce_linear, reduce_chain, reduce_pipeline, reduce_binary, reduce_kary, reduce_binomial,
    reduce_knomial, reduce_in_order_binary;
builder allreduce_tree;
builder gather_linear, gather_linear_sync, gather_binomial;
builder scatter_linear, scatter_binomial;

/* Over any tree. */
void bcast_down(plan *p, const tree *t, span data, size_t segment_bytes);
void reduce_up(plan *p, const task *x, const tree *t);
/* Each half of a barrier. They claim no round. */
void signal_up(plan *p, const tree *t);
void signal_down(plan *p, const tree *t);
