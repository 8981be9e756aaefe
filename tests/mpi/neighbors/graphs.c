#include "neighbors/halo.h"

#include <stdlib.h>
#include <string.h>

static uint64_t dice;

void seed_dice(unsigned seed)
{
    dice = seed * UINT64_C(0x9e3779b97f4a7c15);
}

int roll(int sides)
{
    dice = dice * 6364136223846793005u + 1442695040888963407u;
    return (int)((dice >> 33) % (unsigned)sides);
}

static graph *empty_graph(void)
{
    return memset(allocate(sizeof(graph)), 0, sizeof(graph));
}

/* Each end has it at any place in its list. */
static void add_end(graph *g, int side, int at, int other)
{
    int *const list = g->ends[side][at];
    const int last = g->degree[side][at]++, place = roll(last + 1);
    list[last] = list[place];
    list[place] = other;
}

static void add_edge(graph *g, int from, int to)
{
    add_end(g, DESTINATIONS, from, to);
    add_end(g, SOURCES, to, from);
}

static graph *distributed(graph *g)
{
    static const int weights[MOST_EDGES];
    MPI_Dist_graph_create_adjacent(WORLD, g->degree[SOURCES][rank], g->ends[SOURCES][rank], weights,
                                   g->degree[DESTINATIONS][rank], g->ends[DESTINATIONS][rank],
                                   weights, MPI_INFO_NULL, false, &g->comm);
    return g;
}

/* Its edges go both ways, and one list serves for both. */
static graph *undirected(graph *g)
{
    static int edges[MAX_RANKS * MOST_EDGES];
    int ends[MAX_RANKS], count = 0;
    memcpy(g->ends[SOURCES], g->ends[DESTINATIONS], sizeof *g->ends);
    for (int r = 0; r < size; ends[r++] = count)
        for (int i = 0; i < g->degree[SOURCES][r]; i++)
            edges[count++] = g->ends[SOURCES][r][i];
    MPI_Graph_create(WORLD, size, ends, edges, false, &g->comm);
    return g;
}

graph *grid(int dimensions, const int *sides, const int *periodic)
{
    graph *const g = empty_graph();
    g->is_grid = true;
    for (int r = 0; r < size; r++) {
        g->degree[SOURCES][r] = g->degree[DESTINATIONS][r] = 2 * dimensions;
        for (int d = 0, stride = size; d < dimensions; d++) {
            const int place = r / (stride /= sides[d]) % sides[d];
            for (int up = 0; up < 2; up++) {
                const int next = place + 2 * up - 1, wrapped = (next + sides[d]) % sides[d];
                g->ends[SOURCES][r][2 * d + up] = g->ends[DESTINATIONS][r][2 * d + up] =
                    periodic[d] || next == wrapped ? r + (wrapped - place) * stride : MPI_PROC_NULL;
            }
        }
    }
    MPI_Cart_create(WORLD, dimensions, sides, periodic, false, &g->comm);
    return g;
}

static graph *random_grid(void)
{
    int sides[4], periodic[4], rest = size;
    const int dimensions = 1 + roll(COUNT(sides));
    for (int d = 0; d < dimensions; rest /= sides[d++]) {
        for (sides[d] = d + 1 < dimensions ? 1 + roll(3) : rest; rest % sides[d];)
            sides[d]--;
        periodic[d] = roll(3) > 0;
    }
    return grid(dimensions, sides, periodic);
}

graph *band_graph(int reach)
{
    graph *const g = empty_graph();
    for (int from = 0; from < size; from++)
        for (int to = 0; to < size; to++)
            if (from != to && abs(from - to) <= reach)
                add_edge(g, from, to);
    return distributed(g);
}

graph *ring_without_first(void)
{
    graph *const g = empty_graph();
    for (int from = 1; from < size; from++)
        add_edge(g, from, 1 + from % (size - 1));
    return distributed(g);
}

graph *random_graph(void)
{
    enum { GRID, DIRECTED, UNDIRECTED, MOSTLY_MUTUAL, KINDS };
    const int kind = roll(KINDS), loner = roll(2 * size), density = 1 + roll(4);
    graph *const g = kind == GRID ? random_grid() : empty_graph();
    for (int from = 0; kind != GRID && from < size; from++)
        for (int to = kind == DIRECTED ? 0 : from; to < size; to++)
            for (int n = roll(4) < density ? 1 + roll(5) / 3 + roll(8) / 7 : 0;
                 n > 0 && from != loner && to != loner; n--) {
                add_edge(g, from, to);
                if (from != to && (kind == UNDIRECTED || (kind == MOSTLY_MUTUAL && roll(8))))
                    add_edge(g, to, from);
            }
    if (kind != GRID)
        (kind == UNDIRECTED ? undirected : distributed)(g);
    if (roll(4) == 0) {
        MPI_Comm original = g->comm;
        MPI_Comm_dup(original, &g->comm);
        MPI_Comm_free(&original);
    }
    return g;
}
