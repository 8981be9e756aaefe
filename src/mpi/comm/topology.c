#include "mpi/comm/topology.h"

#include "core/relays.h"
#include "mpi/comm/communicators.h"
#include "mpi/host/errors.h"
#include "mpi/host/functions.h"
#include "mpi/host/job.h"

#include <stdlib.h>

/* ---- Edges ---- */

static void count_edges(MPI_Comm comm, int kind, int rank, int *indegree, int *outdegree)
{
    int is_weighted;
    if (kind == MPI_DIST_GRAPH) {
        PMPI_Dist_graph_neighbors_count(comm, indegree, outdegree, &is_weighted);
        return;
    }
    if (kind == MPI_CART)
        PMPI_Cartdim_get(comm, indegree);
    else
        PMPI_Graph_neighbors_count(comm, rank, indegree);
    *outdegree = *indegree *= kind == MPI_CART ? 2 : 1;
}

static neighborhood *ask_for_edges(MPI_Comm comm, int kind, int rank)
{
    int indegree = 0, outdegree = 0;
    count_edges(comm, kind, rank, &indegree, &outdegree);
    const size_t all = (size_t)indegree + (size_t)outdegree;
    int *const sources = calloc(2 * all + 1, sizeof *sources);
    if (!sources)
        return NULL;
    int *const destinations = kind == MPI_DIST_GRAPH ? sources + indegree : sources;
    int *const weights = sources + all;
    if (kind == MPI_DIST_GRAPH)
        PMPI_Dist_graph_neighbors(comm, indegree, sources, weights, outdegree, destinations,
                                  weights + indegree);
    else if (kind == MPI_GRAPH)
        PMPI_Graph_neighbors(comm, rank, indegree, sources);
    for (int edge = 0; kind == MPI_CART && edge < indegree; edge += 2)
        PMPI_Cart_shift(comm, edge / 2, 1, &sources[edge], &sources[edge + 1]);
    for (size_t i = 0; i < all; i++)
        sources[i] = sources[i] == MPI_PROC_NULL ? NOBODY : sources[i];
    neighborhood *const n =
        neighborhood_create(rank, sources, indegree, destinations, outdegree, kind == MPI_CART);
    free(sources);
    return n;
}

static int rank_in_team(const void *blank, int rank)
{
    const problem *const x = blank;
    const int node = x->placement->node_of[x->rank];
    return x->placement->node_of[rank] == node
               ? x->placement->position_of[rank] - x->placement->first[node]
               : NOBODY;
}

bool topology_describe(context *x, MPI_Comm comm)
{
    if (x->blank.neighborhood)
        return true;
    int kind = MPI_UNDEFINED;
    if (!x->blank.remote_ranks)
        PMPI_Topo_test(comm, &kind);
    if (kind == MPI_UNDEFINED)
        return true;
    neighborhood *const n = ask_for_edges(comm, kind, x->blank.rank);
    if (!n || (x->blank.placement &&
               !(x->topology.on_node = neighborhood_renumber(n, rank_in_team, &x->blank)))) {
        free(n);
        return false;
    }
    x->blank.neighborhood = x->topology.whole = n;
    return true;
}

/* ---- Relays ---- */

static uint64_t digest(int from, int to, int count)
{
    const uint64_t x = ((uint64_t)from << 32 | (uint32_t)to) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return (x ^ x >> 29) * UINT64_C(0xbf58476d1ce4e5b9) * (uint64_t)count;
}

/* Hosts accept a graph whose ranks disagree on an edge, and only its collectives would hang. */
static bool ranks_agree_on_edges(const context *x)
{
    const edge_list *const in = &x->topology.whole->sources;
    const edge_list *const out = &x->topology.whole->destinations;
    uint64_t sum = 0;
    for (const partner *p = in->partners; p < in->partners + in->partner_count; p++)
        sum -= digest(p->rank, x->blank.rank, p->count);
    for (const partner *p = out->partners; p < out->partners + out->partner_count; p++)
        sum += digest(x->blank.rank, p->rank, p->count);
    host.MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, x->comm);
    return !sum;
}

/* With each mutual neighbour on another node. The items go by partner among the destinations, and
 * with a stride of 0 all get the same. */
static void swap_items(const context *x, const void *sent, size_t stride, void *received,
                       size_t bytes)
{
    const edge_list *const out = &x->topology.whole->destinations;
    MPI_Request *const requests =
        job_allocate(2 * (size_t)out->partner_count + 1, sizeof(MPI_Request));
    const int offset = TAGS_BLOCKING + NEIGHBOR_ALLTOALL;
    int count = 0, code = MPI_SUCCESS;
    for (size_t i = 0; i < (size_t)out->partner_count; i++) {
        const int rank = out->partners[i].rank;
        if (!is_mutual_across_nodes(x->topology.whole, x->blank.placement, rank))
            continue;
        const address to = x->peers[rank];
        code |= PMPI_Irecv((char *)received + i * bytes, (int)bytes, MPI_BYTE, to.world_rank,
                           x->tag + offset, job.world, &requests[count++]);
        code |= PMPI_Isend((const char *)sent + i * stride, (int)bytes, MPI_BYTE, to.world_rank,
                           to.tag + offset, job.world, &requests[count++]);
    }
    for (int i = 0; !code && i < count; i++)
        code = host.MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    if (code)
        abort_job("the messages that set up a graph have failed");
    free((void *)requests);
}

/* A circle travels as its count, and then room for a whole node. */
static void choose_relays(const context *x)
{
    neighborhood *const n = x->topology.whole;
    const placement *const where = x->blank.placement;
    const size_t count = (size_t)n->destinations.partner_count, each = (size_t)where->widest + 1;
    int *const mine = job_allocate((count + 1) * each, sizeof *mine), *const theirs = mine + each;
    circle *const circles = job_allocate(count + 1, sizeof *circles);
    relay_choice *const choices = job_allocate(2 * count + 1, sizeof *choices);
    *mine = relays_circle(n, where, mine + 1).count;
    swap_items(x, mine, 0, theirs, each * sizeof *mine);
    for (size_t i = 0; i < count; i++)
        circles[i] = (circle){theirs + i * each + 1, theirs[i * each]};
    if (!relays_choose(n, where, circles, choices))
        abort_job("out of memory");
    swap_items(x, choices, sizeof *choices, choices + count, sizeof *choices);
    for (size_t i = 0; i < count; i++)
        if (is_mutual_across_nodes(n, where, n->destinations.partners[i].rank))
            relays_follow(n, n->destinations.partners[i].rank, choices[count + i]);
    free(choices);
    free(circles);
    free(mine);
}

void topology_prepare(context *x, MPI_Comm parent, bool makes_graph)
{
    int kind = MPI_UNDEFINED;
    if (x->declined || !x->blank.placement || x->blank.placement->widest == 1)
        return;
    const context *const original = context_of(parent);
    if (makes_graph || (original && original->topology.is_graph))
        PMPI_Topo_test(x->comm, &kind);
    if (!(x->topology.is_graph = kind == MPI_GRAPH || kind == MPI_DIST_GRAPH))
        return;
    if (!topology_describe(x, x->comm))
        abort_job("out of memory");
    if (ranks_agree_on_edges(x))
        choose_relays(x);
}
