#include "verify/scenario.h"

#include <stdlib.h>

static bool in_second_group(const scenario *s, int rank)
{
    return rank >= s->ranks;
}

static rank_range own_group(const scenario *s, int rank)
{
    return in_second_group(s, rank) ? (rank_range){s->ranks, s->remote_ranks}
                                    : (rank_range){0, s->ranks};
}

rank_range scenario_others(const scenario *s, int rank)
{
    return own_group(s, s->remote_ranks && !in_second_group(s, rank) ? s->ranks : 0);
}

int scenario_peer(const scenario *s, int rank, int peer)
{
    if (peer < 0 || peer >= scenario_ranks(s))
        return NOBODY;
    return (own_group(s, rank).first + peer) % scenario_ranks(s);
}

bool scenario_allows_in_place(const scenario *s)
{
    return !s->remote_ranks && takes_in_place(s->collective);
}

enum { RANKS_SHOWN = 16 };

void scenario_describe(const scenario *s, error_text *to)
{
    append_error(to, "%d", s->ranks);
    if (s->remote_ranks)
        append_error(to, " and %d", s->remote_ranks);
    append_error(to, " ranks");
    for (int rank = 0; s->placement && rank < s->ranks && rank <= RANKS_SHOWN; rank++)
        append_error(to,
                     rank == RANKS_SHOWN ? " ..."
                     : rank              ? " %d"
                                         : " on nodes %d",
                     s->placement->node_of[rank]);
    if (is_neighborhood(s->collective))
        append_error(to, ", %s", topology_name(s->topology));
    if (s->shares_memory)
        append_error(to, ", sharing memory");
    if (collective_has_root(s->collective))
        append_error(to, ", root %d", s->root);
    if (s->collective != BARRIER)
        append_error(to, ", %zu bytes", s->bytes);
    if (collective_reduces(s->collective))
        append_error(to, " in units of %zu, %scommutative", s->unit, s->commutes ? "" : "not ");
    if (s->in_place)
        append_error(to, ", in place");
}

static size_t uneven(const scenario *s, int a, int b)
{
    const uint32_t mixed = (uint32_t)(a * 8191 + b * 127 + s->ranks + 1) * UINT32_C(2654435761);
    return (s->even ? 1 : mixed >> 30) * s->bytes;
}

/* Between groups the two vectors are equally long, though cut into different numbers of blocks. */
static size_t reduced_block(const scenario *s, int to)
{
    const bool may_differ = traits_of(s->collective)->uneven;
    if (!s->remote_ranks)
        return may_differ ? uneven(s, 0, to) : s->bytes;
    const rank_range mine = own_group(s, to);
    const size_t even = s->bytes * (size_t)scenario_others(s, to).count;
    if (!may_differ || s->even || mine.count == 1 || to > mine.first + 1)
        return even;
    return to == mine.first ? 0 : 2 * even;
}

/* In allgather and alltoall, each of two groups has its own size of block. */
static bool groups_may_differ(const scenario *s)
{
    const coll_traits *const c = traits_of(s->collective);
    return s->remote_ranks && c->collects && !c->uneven && c->direction == ALL_TO_ALL;
}

size_t scenario_block(const scenario *s, int from, int to)
{
    const coll_traits *const c = traits_of(s->collective);
    if (is_reduce_scatter(s->collective))
        return reduced_block(s, to);
    if (c->uneven && is_all_to_all(s->collective) && s->in_place && from > to)
        return uneven(s, to, from);
    if (c->uneven)
        return uneven(s, c->collects ? from : 0, c->personal ? to : 0);
    return groups_may_differ(s) && in_second_group(s, from) && !s->even ? 2 * s->bytes : s->bytes;
}

static size_t edge_bytes(const scenario *s, int from, int edge)
{
    const coll_traits *const c = traits_of(s->collective);
    return c->uneven ? uneven(s, from, c->personal ? edge : 0) : s->bytes;
}

arrival scenario_arrival(const scenario *s, int rank, int edge)
{
    arrival a = {topology_sources(s->topology, s->ranks, rank).ranks[edge], 0, s->bytes};
    if (a.sender == NOBODY)
        return a;
    const int sent_by = topology_sending_edge(s->topology, s->ranks, rank, edge);
    for (int before = 0; traits_of(s->collective)->personal && before < sent_by; before++)
        a.origin += edge_bytes(s, a.sender, before);
    a.bytes = edge_bytes(s, a.sender, sent_by);
    return a;
}

static bool describe_edges(const scenario *s, int rank, role *r)
{
    const coll_traits *const c = traits_of(s->collective);
    const neighbor_list in = topology_sources(s->topology, s->ranks, rank);
    const neighbor_list out = topology_destinations(s->topology, s->ranks, rank);
    problem *const x = &r->problem;
    x->neighborhood =
        neighborhood_create(rank, in.ranks, in.count, out.ranks, out.count, is_grid(s->topology));
    if (!(r->starts = calloc(2 * ((size_t)MOST_EDGES + 1), sizeof *r->starts)) || !x->neighborhood)
        return false;
    size_t *const sent = r->starts, *const due = sent + MOST_EDGES + 1;
    const int blocks = c->personal ? out.count : 1;
    for (int edge = 0; edge < blocks; edge++)
        sent[edge + 1] = sent[edge] + edge_bytes(s, rank, edge);
    for (int edge = 0; edge < in.count; edge++)
        due[edge + 1] = due[edge] + scenario_arrival(s, rank, edge).bytes;
    r->input = (span){AREA_IN, 0, sent[blocks]};
    r->output = (span){AREA_OUT, 0, due[in.count]};
    x->in_starts = c->uneven && c->personal ? sent : NULL;
    x->out_starts = c->uneven ? due : NULL;
    x->bytes = 0;
    x->own_bytes = x->in_starts ? 0 : edge_bytes(s, rank, 0);
    x->remote_bytes = x->out_starts ? 0 : s->bytes;
    return true;
}

typedef enum { NOTHING, ONE_BLOCK, ALL_BLOCKS } extent;

/* One of a rank's two buffers, with the place of its own block. */
typedef struct {
    span whole, own;
} side;

static side lay_out(const scenario *s, int rank, area where, extent what, size_t *starts)
{
    side result = {{where, 0, 0}, {where, 0, 0}};
    if (what == ONE_BLOCK)
        result.whole.bytes = scenario_block(s, rank, rank);
    if (what != ALL_BLOCKS)
        return result;
    const rank_range peers =
        collective_reduces(s->collective) ? own_group(s, rank) : scenario_others(s, rank);
    for (int i = 0; i < peers.count; i++) {
        const int peer = peers.first + i;
        const size_t bytes =
            where == AREA_IN ? scenario_block(s, rank, peer) : scenario_block(s, peer, rank);
        if (peer == rank)
            result.own = (span){where, result.whole.bytes, bytes};
        result.whole.bytes += bytes;
        if (starts)
            starts[i + 1] = result.whole.bytes;
    }
    return result;
}

static problem problem_at(const scenario *s, int rank)
{
    const rank_range mine = own_group(s, rank), others = scenario_others(s, rank);
    problem x = {.collective = s->collective,
                 .ranks = mine.count,
                 .rank = rank - mine.first,
                 .root = s->root,
                 .remote_ranks = s->remote_ranks ? others.count : 0,
                 .unit = s->unit,
                 .commutes = s->commutes,
                 .placement = s->placement,
                 .shares_memory = s->shares_memory};
    if (s->remote_ranks && collective_has_root(s->collective) && !in_second_group(s, rank))
        x.root = rank == s->root ? ROOT_IS_ME : ROOT_IS_BESIDE_ME;
    if (traits_of(s->collective)->uneven)
        x.own_bytes = scenario_block(s, rank, rank);
    else if (s->collective != BARRIER)
        x.bytes = scenario_block(s, rank, rank);
    if (groups_may_differ(s))
        x.remote_bytes = scenario_block(s, others.first, rank);
    return x;
}

static void overlay(role *r, const side *in, const side *out)
{
    const collective which = r->problem.collective;
    r->problem.in_place = true;
    if (is_scatter(which))
        r->output = in->own;
    else if (is_gather(which))
        r->input = out->own;
    else
        r->input.area = AREA_OUT;
}

bool scenario_role(const scenario *s, int rank, role *result)
{
    const collective which = s->collective;
    const problem x = problem_at(s, rank);
    if (is_neighborhood(which)) {
        *result = (role){.problem = x};
        return describe_edges(s, rank, result);
    }
    const bool is_root = rank == s->root || !collective_has_root(which), is_member = x.root >= 0;
    const coll_traits *const c = traits_of(which);
    const bool sends =
        has_send_buffer(which) && (c->direction == ROOT_TO_ALL ? is_root : is_member);
    const bool receives = c->direction == ALL_TO_ROOT
                              ? is_root
                              : (is_member && which != BARRIER) || (is_root && which == BCAST);
    const extent in_extent = !sends ? NOTHING : c->personal ? ALL_BLOCKS : ONE_BLOCK;
    const extent out_extent = !receives ? NOTHING : c->collects ? ALL_BLOCKS : ONE_BLOCK;

    const size_t room = (size_t)scenario_ranks(s) + 1;
    size_t *starts = NULL;
    if (c->uneven && (in_extent == ALL_BLOCKS || out_extent == ALL_BLOCKS)) {
        starts = calloc(2 * room, sizeof *starts);
        if (!starts)
            return false;
    }
    size_t *in_starts = in_extent == ALL_BLOCKS ? starts : NULL;
    size_t *out_starts = starts && out_extent == ALL_BLOCKS ? starts + room : NULL;
    const side in = lay_out(s, rank, AREA_IN, in_extent, in_starts);
    const side out = lay_out(s, rank, AREA_OUT, out_extent, out_starts);

    *result = (role){x, in.whole, out.whole, starts};
    result->problem.in_starts = in_starts;
    result->problem.out_starts = out_starts;
    if (all_list_sizes(which))
        result->problem.bytes = c->collects ? out.whole.bytes : in.whole.bytes;
    if (which == BCAST && is_root)
        result->input = out.whole;
    if (s->in_place && is_root)
        overlay(result, &in, &out);
    return true;
}

void role_free(role *r)
{
    free(r->starts);
    free((void *)r->problem.neighborhood);
}

bool scenario_suits(const scenario *s, const algorithm *a)
{
    const problem agreed = {.collective = s->collective,
                            .ranks = s->ranks,
                            .root = s->root,
                            .remote_ranks = s->remote_ranks,
                            .bytes = s->bytes,
                            .unit = s->unit,
                            .commutes = s->commutes,
                            .in_place = s->in_place,
                            .placement = s->placement};
    return algorithm_applies(a, &agreed);
}
