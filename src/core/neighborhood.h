/* One rank's view of a topology: the edges along which a neighbourhood collective's blocks arrive
 * and leave. Block i of a buffer belongs to edge i. */
#pragma once

#include "base/basics.h"

/* As on a grid of three dimensions. The costs count on it, since no rank knows another's. */
enum { USUAL_NEIGHBORS = 6 };

/* A rank at the other end of one or more edges. */
typedef struct {
    int rank;
    int count;
    const int *edges; /* in the order in which they match those at the other end */

    /* Between nodes, the receiver whose envelope carries this pair's blocks, or NOBODY. It is the
     * pair's own receiver if that passes on those of others. See core/relays.h. */
    int relay;
    int relayed;         /* of a source on this node: how many senders' blocks it passes on */
    size_t header_bytes; /* of a source whose relay this rank is: those in its envelope */
} partner;

typedef struct {
    int degree;
    const int *ranks; /* by edge. NOBODY stands for MPI_PROC_NULL */
    partner self;     /* its edges are the loops */
    /* The other ranks, from the next above this one round to the next below. So no two ranks begin
     * with the same. */
    partner *partners;
    int partner_count;
} edge_list;

typedef struct {
    edge_list sources, destinations;
} neighborhood;

/* On a grid, what leaves in one direction arrives from the opposite one. In a graph, the edges
 * between two ranks match in order. Free the result with free(). NULL if memory ran out. */
neighborhood *neighborhood_create(int rank, const int *sources, int indegree,
                                  const int *destinations, int outdegree, bool is_grid);

/* The same edges between ranks that are numbered anew, some of them as NOBODY. */
neighborhood *neighborhood_renumber(const neighborhood *n, int (*number)(const void *, int rank),
                                    const void *numbering);

static inline bool has_ends(const edge_list *list)
{
    return list->partner_count || list->self.count;
}

/* NULL if no edge leads to that rank, or if it is this one. */
partner *find_partner(const edge_list *list, int rank);
