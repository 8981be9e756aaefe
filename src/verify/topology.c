#include "verify/topology.h"

enum { DIMENSIONS = 3 };

const char *topology_name(topology_kind kind)
{
    static const char *const names[TOPOLOGIES] = {"a periodic grid", "an open grid",
                                                  "a dense graph", "a sparse graph"};
    return names[kind];
}

/* The largest divisor that is no more than the root of that degree. */
static int side_of(int ranks, int dimensions)
{
    int side = dimensions == 1 ? ranks : 1;
    for (int n = 2; dimensions > 1 && n * n * (dimensions == 3 ? n : 1) <= ranks; n++)
        side = ranks % n ? side : n;
    return side;
}

static neighbor_list grid_neighbors(bool is_periodic, int ranks, int rank)
{
    neighbor_list list = {2 * DIMENSIONS, {0}};
    for (int dimension = DIMENSIONS, stride = 1; dimension-- > 0;) {
        const int side = side_of(ranks / stride, dimension + 1), place = rank / stride % side;
        for (int upwards = 0; upwards < 2; upwards++) {
            const int next = place + (upwards ? 1 : -1), wrapped = (next + side) % side;
            list.ranks[2 * dimension + upwards] =
                is_periodic || next == wrapped ? rank + (wrapped - place) * stride : NOBODY;
        }
        stride *= side;
    }
    return list;
}

static uint32_t roll(int a, int b, int c)
{
    const uint32_t x = (uint32_t)(a * 8191 + b * 127 + c + 1) * UINT32_C(2654435761);
    return (x ^ x >> 15) * UINT32_C(2246822519) >> 24;
}

/* An edge leads one of some distances round the ring of ranks. */
static const int distances[MOST_EDGES] = {1, -1, 2, 0, -2, 3, 1, -3, -1, 5, 0, -5};

static bool has_edge(topology_kind kind, int ranks, int from, int to, int which)
{
    if (kind == DENSE_GRAPH)
        return roll(ranks, from, which) % 8;
    return roll(ranks, from, -1) % 6 && roll(ranks, to, -1) % 6 && roll(ranks, from, which) % 2;
}

static int moved(int rank, int distance, int ranks)
{
    return ((rank + distance) % ranks + ranks) % ranks;
}

neighbor_list topology_destinations(topology_kind kind, int ranks, int rank)
{
    if (is_grid(kind))
        return grid_neighbors(kind == PERIODIC_GRID, ranks, rank);
    neighbor_list list = {0};
    for (int which = 0; which < MOST_EDGES; which++)
        if (has_edge(kind, ranks, rank, moved(rank, distances[which], ranks), which))
            list.ranks[list.count++] = moved(rank, distances[which], ranks);
    return list;
}

neighbor_list topology_sources(topology_kind kind, int ranks, int rank)
{
    if (is_grid(kind))
        return grid_neighbors(kind == PERIODIC_GRID, ranks, rank);
    neighbor_list list = {0};
    for (int which = MOST_EDGES; which-- > 0;)
        if (has_edge(kind, ranks, moved(rank, -distances[which], ranks), rank, which))
            list.ranks[list.count++] = moved(rank, -distances[which], ranks);
    return list;
}

int topology_sending_edge(topology_kind kind, int ranks, int rank, int edge)
{
    if (is_grid(kind))
        return edge % 2 ? edge - 1 : edge + 1;
    const neighbor_list in = topology_sources(kind, ranks, rank);
    const neighbor_list out = topology_destinations(kind, ranks, in.ranks[edge]);
    int earlier = 0, found = 0;
    for (int i = 0; i < edge; i++)
        earlier += in.ranks[i] == in.ranks[edge];
    while (out.ranks[found] != rank || earlier--)
        found++;
    return found;
}
