/* The cost model: how long a method should take, from a formula for each algorithm. It looks only
 * at agreed facts, and takes a link as a preference (see link.h). */
#pragma once

#include "algorithms/catalogue.h"
#include "select/outline.h"

/* Memory that grows with the data, and a connection to every rank, cost more than their time. */
enum { MUCH_SCRATCH = 64000000, MANY_PEERS = 4096 };

/* The method must apply. Where only pairs know their sizes, blocks are taken as 1 KiB unless the
 * problem has bytes. */
duration predict(const problem *x, const method *how, const link_model *preference);

duration predict_for(const outline *o, const method *how);

typedef struct {
    method method;
    duration time;
} candidate;

/* No collective has more algorithms. A list of all would not fit a small stack. */
enum { MOST_CANDIDATES = 32 };

/* Every plan that applies, each with its best parameters, the fastest first. Those that work
 * by node are left out where they can gain nothing. Returns how many, which is at least one. */
size_t rank_candidates(const problem *x, const link_model *preference,
                       candidate ranked[MOST_CANDIDATES]);
size_t rank_candidates_for(const problem *x, const outline *o, candidate ranked[MOST_CANDIDATES]);
/* The same for shared memory, at their default parameters. There may be none. */
size_t rank_shm_candidates(const problem *x, candidate ranked[MOST_CANDIDATES]);
