#include "neighbors/halo.h"

#include <stdlib.h>
#include <string.h>

enum { BLANK = -7 };

static unsigned mix(unsigned a, int b, int c)
{
    const unsigned x = (a * 8191 + (unsigned)b * 127 + (unsigned)c) * 2654435761u;
    return (x ^ x >> 15) * 2246822519u >> 8;
}

static int degree(const halo *h, int side)
{
    return h->graph->degree[side][rank];
}

/* The number of the block that arrives by an edge, among its sender's. */
static int block_sent(const halo *h, int edge)
{
    const graph *const g = h->graph;
    const int sender = g->ends[SOURCES][rank][edge];
    if (!traits_of(h->which)->personal || g->is_grid)
        return traits_of(h->which)->personal ? edge ^ 1 : 0;
    int earlier = 0, found = 0;
    for (int i = 0; i < edge; i++)
        earlier += g->ends[SOURCES][rank][i] == sender;
    while (g->ends[DESTINATIONS][sender][found] != rank || earlier--)
        found++;
    return found;
}

/* Some are empty, and some short among long ones. */
static int ints_in(const halo *h, int sender, int block)
{
    if (!traits_of(h->which)->uneven || h->spare < 0)
        return h->typical;
    const unsigned dice = mix(h->seed, sender, block);
    return dice % 5 == 0 ? 0 : (int)(dice / 5 % (dice % 5 == 1 ? 9 : 2 * (unsigned)h->typical + 1));
}

static int value(const halo *h, int sender, int block, int i)
{
    return (int)mix(h->seed + h->salt, sender, block) + i;
}

/* Listed blocks lie backwards with gaps, or else side by side. */
static void lay_out(halo *h, int side)
{
    halo_side *const s = &h->sides[side];
    const coll_traits *const t = traits_of(h->which);
    const int blocks = side == SOURCES || t->personal ? degree(h, side) : 1;
    const bool is_scattered = t->uneven && blocks > 1 && mix(h->seed, rank, side) % 3;
    s->ints = 0;
    for (int turn = 0; turn < blocks || !turn; turn++) {
        const int i = is_scattered ? blocks - 1 - turn : turn;
        const int sender = side == SOURCES && blocks ? h->graph->ends[side][rank][i] : rank;
        s->strides[i] =
            mix(h->seed, rank, h->which == NEIGHBOR_ALLTOALLW ? 9 * i : 2 + side) % 3 ? 1 : 2;
        s->counts[i] = side == DESTINATIONS || !blocks ? ints_in(h, rank, i)
                       : sender == MPI_PROC_NULL       ? h->typical + h->spare
                                                 : ints_in(h, sender, block_sent(h, i)) + h->spare;
        s->ints = round_up(s->ints + is_scattered, (size_t)s->strides[i]);
        s->large_counts[i] = s->counts[i];
        s->large_places[i] = s->places[i] = (int)s->ints / s->strides[i];
        s->addresses[i] = (MPI_Aint)(s->ints * sizeof(int));
        s->ints += (size_t)s->counts[i] * (size_t)s->strides[i];
        s->types[i] = MPI_INT;
        if (s->strides[i] > 1) {
            MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &s->types[i]);
            MPI_Type_commit(&s->types[i]);
        }
    }
    s->data = allocate((s->ints += GUARD) * sizeof(int));
}

/* A shorter place would begin the same way, so an overrun always shows. */
static void fill(const halo *h)
{
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < h->sides[side].ints; i++)
            h->sides[side].data[i] = BLANK;
    const halo_side *const s = &h->sides[DESTINATIONS];
    for (int b = 0; b < (traits_of(h->which)->personal ? degree(h, DESTINATIONS) : 1); b++)
        for (int i = 0; i < s->counts[b]; i++)
            s->data[(size_t)(s->places[b] + i) * (size_t)s->strides[b]] = value(h, rank, b, i);
}

#define ONE(s) (s)->data, (s)->counts[0], (s)->types[0]
#define MANY(s, counts, places) (s)->data, (s)->counts, (s)->places, (s)->types[0]
#define TYPED(s, counts) (s)->data, (s)->counts, (s)->addresses, (s)->types
#define INT_FORMS(name, ...)                                      \
    (h->form == BLOCKING ? MPI_Neighbor_##name(__VA_ARGS__, comm) \
     : h->form == NONBLOCKING                                     \
         ? MPI_Ineighbor_##name(__VA_ARGS__, comm, request)       \
         : PERSISTENT_CALL(Neighbor_##name)(__VA_ARGS__, comm, MPI_INFO_NULL, request))
#define LARGE_FORMS(name, ...)                                        \
    (h->form == BLOCKING ? MPI_Neighbor_##name##_c(__VA_ARGS__, comm) \
     : h->form == NONBLOCKING                                         \
         ? MPI_Ineighbor_##name##_c(__VA_ARGS__, comm, request)       \
         : MPI_Neighbor_##name##_init_c(__VA_ARGS__, comm, MPI_INFO_NULL, request))
#define ANY_CALL(FORMS, counts, places)                                                        \
    (h->which == NEIGHBOR_ALLGATHER    ? FORMS(allgather, ONE(out), ONE(in))                   \
     : h->which == NEIGHBOR_ALLGATHERV ? FORMS(allgatherv, ONE(out), MANY(in, counts, places)) \
     : h->which == NEIGHBOR_ALLTOALL   ? FORMS(alltoall, ONE(out), ONE(in))                    \
     : h->which == NEIGHBOR_ALLTOALLV                                                          \
         ? FORMS(alltoallv, MANY(out, counts, places), MANY(in, counts, places))               \
         : FORMS(alltoallw, TYPED(out, counts), TYPED(in, counts)))

static int issue(halo *h)
{
    const halo_side *const out = &h->sides[DESTINATIONS], *const in = &h->sides[SOURCES];
    MPI_Comm comm = h->graph->comm;
    MPI_Request *const request = &h->request;
#if MPI_VERSION >= 4
    if (h->is_large)
        return ANY_CALL(LARGE_FORMS, large_counts, large_places);
#endif
    return ANY_CALL(INT_FORMS, counts, places);
}

void halo_prepare(halo *h)
{
    for (int side = 0; side < 2; side++) {
        for (int i = 0; i < MOST_EDGES; i++)
            h->sides[side].types[i] = MPI_INT;
        lay_out(h, side);
    }
    h->request = MPI_REQUEST_NULL;
    CHECK(h->form != PERSISTENT || issue(h) == MPI_SUCCESS, "the request cannot be made");
}

int halo_start(halo *h)
{
    h->salt++;
    fill(h);
    return h->form == PERSISTENT ? MPI_Start(&h->request) : issue(h);
}

int halo_wait(halo *h)
{
    return MPI_Wait(&h->request, MPI_STATUS_IGNORE); /* NOLINT(*MPI-Checker): see halo_start */
}

void halo_check(const halo *h)
{
    const halo_side *const s = &h->sides[SOURCES];
    int *const expected = allocate(s->ints * sizeof(int));
    for (size_t i = 0; i < s->ints; i++)
        expected[i] = BLANK;
    for (int edge = 0; edge < degree(h, SOURCES); edge++) {
        const int sender = h->graph->ends[SOURCES][rank][edge];
        const int block = sender == MPI_PROC_NULL ? 0 : block_sent(h, edge);
        for (int i = 0;
             sender != MPI_PROC_NULL && i < s->counts[edge] && i < ints_in(h, sender, block); i++) {
            const size_t at = (size_t)(s->places[edge] + i) * (size_t)s->strides[edge];
            expected[at] =
                h->spare < 0 && s->data[at] == BLANK ? BLANK : value(h, sender, block, i);
        }
    }
    for (size_t i = 0; i < s->ints; i++)
        CHECK(s->data[i] == expected[i], "int %zu is %d, not %d", i, s->data[i], expected[i]);
    free(expected);
}

void halo_release(halo *h)
{
    if (h->form == PERSISTENT && h->request != MPI_REQUEST_NULL)
        MPI_Request_free(&h->request);
    for (int side = 0; side < 2; side++) {
        free(h->sides[side].data);
        for (int i = 0; i < MOST_EDGES; i++)
            if (h->sides[side].types[i] != MPI_INT)
                MPI_Type_free(&h->sides[side].types[i]);
    }
}
