/* The buffers of one cell: new values for every call, and a check of every element received. */
#pragma once

#include "bench/ranks/calls.h"

enum { MOST_NEIGHBORS = 6 };

typedef struct {
    arguments arguments;
    collective collective;
    int ranks;
    int blocks;    /* one for each rank, or for each neighbour */
    MPI_Comm ring; /* of a neighbourhood collective */
    MPI_Aint addresses[MOST_NEIGHBORS];
    size_t stride; /* in doubles */
    bool alloc_mem;
    size_t send_count, receive_count;
    double *send, *receive;
    int *tables;
    MPI_Datatype *types;
} workload;

/* The same ranks, as a graph in which each has the three next on either side as its neighbours. No
 * edge is repeated, since hosts differ on those. */
MPI_Comm ring_of_neighbors(MPI_Comm comm);

/* False if the buffers would pass `most_bytes`, MPI's int, or the memory at hand. Free it either
 * way. */
bool workload_create(workload *w, const cell *of, const bench_method *method, MPI_Comm comm,
                     size_t most_bytes);
void workload_free(workload *w);

/* `salt` tells one call's values from those of all before it. Both use arguments.root. */
void workload_fill(workload *w, int salt);
bool workload_is_right(const workload *w, int salt);
