/* The ranks' meeting point, which belongs to neither side: flags in shared memory within a node,
 * and the host's allreduce among the nodes' leaders. Times are nanoseconds on rank 0's clock. */
#pragma once

#include "select/link_facts.h"

#include <mpi.h>

typedef struct gate_line gate_line;

typedef struct {
    int rank, ranks, nodes, node_rank, node_ranks;
    bool crowded;
    size_t memory_share; /* the least physical memory for a rank, over all nodes */
    double clock_cost;

    MPI_Comm node, leaders;
    MPI_Win window;
    gate_line *lines;
    __typeof__(&MPI_Allreduce) allreduce;
    uint32_t passes;
    int64_t clock_offset, notice;
} gate;

typedef struct {
    int64_t began, ended;
} interval;

/* The same on all ranks. */
typedef struct {
    interval whole; /* from the first beginning to the last end */
    int64_t start;  /* a moment ahead: all ranks will have left the gate by then */
} passage;

/* All but gate_now are collective. */
void gate_open(gate *g);
void gate_close(gate *g);
/* Measures the nodes' clocks against rank 0's afresh, since they drift. */
void gate_set_clocks(gate *g);
passage gate_pass(gate *g, interval own);
bool gate_all(const gate *g, bool own);
/* What holds of all ranks' links. */
link_facts gate_link(const gate *g);
int64_t gate_now(const gate *g);
