#include "core/placement.h"

#include <stdlib.h>

/* Returns the number of nodes, or 0 if memory ran out. */
static int number_nodes(const int *labels, int ranks, int *node_of)
{
    size_t label_count = 1;
    for (int rank = 0; rank < ranks; rank++)
        label_count = larger(label_count, (size_t)labels[rank] + 1);
    int *const number_after = calloc(label_count, sizeof *number_after), nodes = 0;
    for (int rank = 0; number_after && rank < ranks; rank++) {
        int *const known = &number_after[labels[rank]];
        *known = *known ? *known : ++nodes;
        node_of[rank] = *known - 1;
    }
    free(number_after);
    return nodes;
}

placement *placement_create(const int *labels, int ranks)
{
    const size_t n = (size_t)ranks;
    placement *const where = calloc(1, sizeof *where + (4 * n + 2) * sizeof(int));
    if (!where)
        return NULL;
    int *const node_of = (int *)(where + 1), *const position_of = node_of + n;
    int *const members = position_of + n, *const first = members + n;
    const int nodes = number_nodes(labels, ranks, node_of);
    if (!nodes) {
        free(where);
        return NULL;
    }
    *where = (placement){nodes, 0, true, node_of, position_of, members, .first = first};
    /* A counting sort. Each node's start is kept one place late, and moves up to its end. */
    for (int rank = 0; rank < ranks; rank++)
        if (++first[node_of[rank] + 2] > where->widest)
            where->widest++;
    for (int i = 2; i <= nodes; i++)
        first[i] += first[i - 1];
    for (int rank = 0; rank < ranks; rank++) {
        position_of[rank] = first[node_of[rank] + 1]++;
        members[position_of[rank]] = rank;
        where->in_order &= position_of[rank] == rank;
    }
    return where;
}

placement *placement_deal(int ranks, int nodes, bool round_robin)
{
    int *const labels = calloc((size_t)ranks, sizeof *labels);
    for (int rank = 0; labels && rank < ranks; rank++)
        labels[rank] = round_robin ? rank % nodes : (int)((int64_t)rank * nodes / ranks);
    placement *const where = labels ? placement_create(labels, ranks) : NULL;
    free(labels);
    return where;
}
