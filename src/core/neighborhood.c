#include "core/neighborhood.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    unsigned distance; /* to the other end, counted upwards and round */
    int turn, edge;
} sorted_edge;

static unsigned distance_to(const edge_list *list, int rank)
{
    return (unsigned)rank - (unsigned)list->self.rank;
}

static int by_partner(const void *left, const void *right)
{
    const sorted_edge *const a = left, *const b = right;
    return a->distance != b->distance ? (a->distance > b->distance) - (a->distance < b->distance)
                                      : a->turn - b->turn;
}

/* `edges` has room for the degree. `turns` gives each edge's place in the order of matching. */
static void find_partners(edge_list *list, const int *turns, int *edges, sorted_edge *sorted)
{
    size_t count = 0;
    for (int edge = 0; edge < list->degree; edge++)
        if (list->ranks[edge] != NOBODY)
            sorted[count++] =
                (sorted_edge){distance_to(list, list->ranks[edge]), turns[edge], edge};
    qsort(sorted, count, sizeof *sorted, by_partner);
    partner *p = &list->self;
    p->edges = edges;
    for (size_t i = 0; i < count; i++, p->count++) {
        const int rank = list->ranks[edges[i] = sorted[i].edge];
        if (rank != p->rank)
            *(p = &list->partners[list->partner_count++]) =
                (partner){rank, .edges = edges + i, .relay = NOBODY};
    }
}

/* Both arrays have an entry for each source, and then for each destination. */
static neighborhood *assemble(int rank, const int *ranks, const int *turns, int indegree,
                              int outdegree)
{
    const size_t all = (size_t)indegree + (size_t)outdegree;
    neighborhood *const n = malloc(sizeof *n + all * (sizeof(partner) + 2 * sizeof(int)));
    sorted_edge *const sorted = n ? malloc((all + 1) * sizeof *sorted) : NULL;
    if (!sorted) {
        free(n);
        return NULL;
    }
    partner *const partners = (partner *)(n + 1);
    int *const own_ranks = memcpy(partners + all, ranks, all * sizeof *ranks);
    const partner self = {rank, .relay = NOBODY};
    n->sources = (edge_list){indegree, own_ranks, self, partners, 0};
    n->destinations = (edge_list){outdegree, own_ranks + indegree, self, partners + indegree, 0};
    find_partners(&n->sources, turns, own_ranks + all, sorted);
    find_partners(&n->destinations, turns + indegree, own_ranks + all + indegree, sorted);
    free(sorted);
    return n;
}

neighborhood *neighborhood_create(int rank, const int *sources, int indegree,
                                  const int *destinations, int outdegree, bool is_grid)
{
    const size_t all = (size_t)indegree + (size_t)outdegree;
    int *const ranks = calloc(2 * all + 1, sizeof *ranks);
    if (!ranks)
        return NULL;
    int *const turns = ranks + all;
    for (int edge = 0; edge < indegree; edge++) {
        ranks[edge] = sources[edge];
        turns[edge] = edge ^ is_grid;
    }
    for (int edge = 0; edge < outdegree; edge++) {
        ranks[indegree + edge] = destinations[edge];
        turns[indegree + edge] = edge;
    }
    neighborhood *const n = assemble(rank, ranks, turns, indegree, outdegree);
    free(ranks);
    return n;
}

neighborhood *neighborhood_renumber(const neighborhood *n, int (*number)(const void *, int rank),
                                    const void *numbering)
{
    const size_t all = (size_t)n->sources.degree + (size_t)n->destinations.degree;
    int *const ranks = calloc(2 * all + 1, sizeof *ranks);
    if (!ranks)
        return NULL;
    int *const turns = ranks + all;
    for (size_t i = 0; i < all; i++)
        ranks[i] = NOBODY;
    for (int side = 0; side < 2; side++) {
        const edge_list *const list = side ? &n->destinations : &n->sources;
        const int first = side ? n->sources.degree : 0;
        for (int i = -1; i < list->partner_count; i++) {
            const partner *const p = i < 0 ? &list->self : &list->partners[i];
            for (int turn = 0; turn < p->count; turn++) {
                ranks[first + p->edges[turn]] = number(numbering, p->rank);
                turns[first + p->edges[turn]] = turn;
            }
        }
    }
    neighborhood *const renumbered = assemble(number(numbering, n->sources.self.rank), ranks, turns,
                                              n->sources.degree, n->destinations.degree);
    free(ranks);
    return renumbered;
}

partner *find_partner(const edge_list *list, int rank)
{
    const unsigned wanted = distance_to(list, rank);
    for (int low = 0, high = list->partner_count; low < high;) {
        const int middle = (low + high) / 2;
        const unsigned distance = distance_to(list, list->partners[middle].rank);
        if (distance == wanted)
            return &list->partners[middle];
        if (distance < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}
