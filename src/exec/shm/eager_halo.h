/* The eager form of a neighbourhood collective, for a rank whose own blocks are all short.
 * Those of its sources for other ranks may be long. */
#pragma once

#include "exec/shm/eager_call.h"

/* A stencil of 27 points fits, and so does a short block for each edge in one message. */
enum { EAGER_EDGES = 28 };

typedef struct {
    eager_block in[EAGER_EDGES], out[EAGER_EDGES]; /* by edge. An allgather has one input */
} eager_halo;

/* Of the problem it reads only the collective, the rank and the neighbourhood. */
status eager_halo_run(team *t, const problem *x, const eager_halo *h);

/* For a call by the flat algorithm. False if it has no eager form. */
bool eager_halo_from(eager_halo *h, const call *c);

typedef struct {
    transfer transfer; /* first, so that its steps can find the rest */
    problem edges;
    eager_halo blocks;
} halo_transfer;

/* In place of shm_begin, for a request. The rest has been set. */
void eager_halo_begin(halo_transfer *x, team *t);
