/* Which ranks share a node. Nodes are numbered in order of their lowest rank. */
#pragma once

#include "base/basics.h"

typedef struct {
    int nodes;
    int widest;             /* the most ranks on one node */
    bool in_order;          /* each node holds a run of adjacent ranks, so members[r] == r */
    const int *node_of;     /* by rank */
    const int *position_of; /* by rank: its place in members */
    const int *members;     /* all ranks, node by node, ascending within a node */
    const int *first;       /* nodes + 1 places in members: where each node begins */

    /* The creator may set these. */
    bool has_fabric;    /* every node has an RDMA adapter */
    bool is_shaped;     /* the bandwidth is a token bucket's */
    uint64_t bandwidth; /* of the slowest node's link, in bits a second; or 0 */
    /* Unless 0, the nodes are containers on one machine, which has fewer processors than ranks. */
    int shared_processors;
} placement;

/* Ranks with equal labels share a node. Labels are small, and not negative. Free the result with
 * free(). NULL if memory ran out. */
placement *placement_create(const int *labels, int ranks);
/* Deals the ranks to `nodes` nodes, as evenly as can be: in runs, or else round-robin. */
placement *placement_deal(int ranks, int nodes, bool round_robin);

static inline int node_size(const placement *where, int node)
{
    return where->first[node + 1] - where->first[node];
}
