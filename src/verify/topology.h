/* The topologies of scenarios, and which block MPI says that each edge carries. This is written
 * apart from core/neighborhood.c, so that each checks the other. */
#pragma once

#include "base/basics.h"

/* The grids have three dimensions, as even as can be, so some have one rank or two. The graphs have
 * loops, repeated edges and one-way edges, and in a sparse one some ranks have no neighbours. */
typedef enum { PERIODIC_GRID, OPEN_GRID, DENSE_GRAPH, SPARSE_GRAPH, TOPOLOGIES } topology_kind;

enum { MOST_EDGES = 12 };

typedef struct {
    int count;
    int ranks[MOST_EDGES]; /* or NOBODY */
} neighbor_list;

static inline bool is_grid(topology_kind kind)
{
    return kind <= OPEN_GRID;
}

const char *topology_name(topology_kind kind);
neighbor_list topology_sources(topology_kind kind, int ranks, int rank);
neighbor_list topology_destinations(topology_kind kind, int ranks, int rank);
/* The edge by which a source sends what arrives by this one. There must be a source. */
int topology_sending_edge(topology_kind kind, int ranks, int rank, int edge);
