/* A topology that every rank knows whole, and one neighbourhood call on it. */
#pragma once

#include "core/problem.h"
#include "support/job.h"

enum { MOST_EDGES = 4 * MAX_RANKS, DESTINATIONS = 0, SOURCES = 1 };

typedef struct {
    MPI_Comm comm;
    bool is_grid;
    int degree[2][MAX_RANKS], ends[2][MAX_RANKS][MOST_EDGES];
} graph;

/* The same on all ranks, from `seed_dice` on. */
void seed_dice(unsigned seed);
int roll(int sides);

/* Of any kind. Free the communicator, and then the result. */
graph *random_graph(void);
/* Ranks that are up to so far apart are neighbours. */
graph *band_graph(int reach);
graph *ring_without_first(void);
graph *grid(int dimensions, const int *sides, const int *periodic);

typedef struct {
    int *data;
    size_t ints;
    int counts[MOST_EDGES], places[MOST_EDGES], strides[MOST_EDGES];
    MPI_Count large_counts[MOST_EDGES];
    MPI_Aint large_places[MOST_EDGES], addresses[MOST_EDGES];
    MPI_Datatype types[MOST_EDGES];
} halo_side;

typedef struct {
    const graph *graph;
    collective which;
    form form;
    bool is_large;
    int typical; /* ints in a block */
    int spare;   /* ints that each place has beyond its block. Below 0, each block is too long */
    unsigned seed, salt;
    halo_side sides[2];
    MPI_Request request;
} halo;

/* Makes the buffers, and a persistent request, for the fields up to the seed. */
void halo_prepare(halo *h);
/* Each start sends other values. Both return MPI's code. */
int halo_start(halo *h);
int halo_wait(halo *h);
/* Every int of the output, between the places too. What a short place holds is left open. */
void halo_check(const halo *h);
void halo_release(halo *h);
