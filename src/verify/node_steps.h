/* What a node step means: the ranks of one node meet, and the collective happens at once. The node
 * path may let some ranks leave earlier, which only removes waits. */
#pragma once

#include "plan/plan.h"
#include "verify/world.h"

/* The ranks that share a node with one rank, itself included, in rising order. */
typedef struct {
    int node, count;
    const int *ranks; /* NULL: 0, 1, 2 ... */
} housemates;

housemates housemates_of(const scenario *s, int rank);

static inline int housemate(housemates h, int i)
{
    return h.ranks ? h.ranks[i] : i;
}

/* `steps` has, by rank, the node step that each has reached. */
bool world_node_step(world *w, housemates h, const step *steps, size_t step_number,
                     error_text *why);
