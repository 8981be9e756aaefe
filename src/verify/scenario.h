/* One collective call as a whole, and what MPI says that each rank brings to it and takes away.
 * This is written apart from algorithms/task.c, so that each checks the other. */
#pragma once

#include "algorithms/catalogue.h"
#include "verify/topology.h"

/* Between groups, ranks are numbered through the first group and on through the second, and the
 * root is in the first. */
typedef struct {
    collective collective;
    int ranks, remote_ranks, root;
    /* A vector, or a block. Where blocks may differ, they are 0 to 3 times this. In reduce_scatter
     * between groups, the vector has this much for each pair of ranks. */
    size_t bytes;
    size_t unit; /* of a reduction, which divides `bytes`; otherwise 1 */
    bool commutes, in_place;
    const placement *placement; /* these two as in a problem */
    bool shares_memory;
    bool even;              /* blocks that may differ do not */
    topology_kind topology; /* of a neighbourhood collective */
} scenario;

static inline int scenario_ranks(const scenario *s)
{
    return s->ranks + s->remote_ranks;
}

bool scenario_allows_in_place(const scenario *s);
/* Whether the algorithm applies to the scenario. */
bool scenario_suits(const scenario *s, const algorithm *a);
/* Adds "7 ranks, root 3, 24 bytes" and so on to the text. */
void scenario_describe(const scenario *s, error_text *to);

/* The ranks whose data a rank may get: its own group, or else the other. */
typedef struct {
    int first, count;
} rank_range;

rank_range scenario_others(const scenario *s, int rank);
/* The rank that a step's peer stands for, or NOBODY if there is none. */
int scenario_peer(const scenario *s, int rank, int peer);

typedef struct {
    problem problem;
    span input, output; /* either may be empty; in place, one lies within the other */
    size_t *starts;     /* behind the problem's arrays */
} role;

/* False if memory ran out. */
bool scenario_role(const scenario *s, int rank, role *result);
void role_free(role *r);
/* How many bytes one rank has for another, where a collective moves blocks. */
size_t scenario_block(const scenario *s, int from, int to);

/* Between neighbours: what arrives by an edge, and where that lies in its sender's input. */
typedef struct {
    int sender; /* or NOBODY, which leaves the place as it is */
    size_t origin, bytes;
} arrival;

arrival scenario_arrival(const scenario *s, int rank, int edge);
