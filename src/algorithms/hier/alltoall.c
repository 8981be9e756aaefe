/* All-to-all in two levels, for short blocks: one message for each pair of nodes. A leader gathers
 * what its ranks have for another node, swaps that with the other leader, and scatters what came,
 * sender by sender. In turn t, the nodes whose numbers add up to t pair off, so blocks are read
 * before they are written, even in place. A slice is a few turns. */
#include "algorithms/hier/levels.h"

enum { TURNS_PER_SLICE = 16 };

typedef struct {
    int node, first, size; /* the other node and its positions; no positions past the last turn */
    span leaving, arriving;
} meeting;

static size_t turns(const levels *l)
{
    return smaller(TURNS_PER_SLICE, (size_t)l->nodes);
}

static size_t row_bytes(const levels *l)
{
    return (size_t)l->widest * l->x->bytes;
}

/* A set has a row for packing this rank's blocks, and at a leader two messages for each turn. */
static meeting meeting_at(const levels *l, size_t slice, size_t i)
{
    const size_t turn = slice * TURNS_PER_SLICE + i, room = row_bytes(l) * (size_t)l->size;
    if (turn >= (size_t)l->nodes)
        return (meeting){.node = l->node};
    const int node = behind((int)turn, l->node, l->nodes), first = first_position(l, node);
    const int size = first_position(l, node + 1) - first;
    const size_t bytes = (size_t)size * (size_t)l->size * l->x->bytes;
    const span set = set_for(l, slice, l->set_bytes);
    const span leaving = subspan(set, row_bytes(l) + 2 * i * room, bytes);
    return (meeting){node, first, size, leaving,
                     node == l->node ? leaving
                                     : subspan(set, leaving.offset - set.offset + room, bytes)};
}

static void lift(plan *p, const levels *l, size_t slice)
{
    size_t i;
    if (!plan_rounds(p, turns(l), &i))
        return;
    const meeting m = meeting_at(l, slice, i);
    const blocks row = equal_blocks(set_for(l, slice, (size_t)m.size * l->x->bytes), l->x->bytes);
    for (int position = 0; !l->in_order && position < m.size; position++)
        plan_copy(p, block(&row, position), block(&l->x->ins, rank_at(l, m.first + position)));
    node_gather(p, l, m.leaving,
                l->in_order ? block_range(&l->x->ins, m.first, m.size) : row.whole);
}

static void cross(plan *p, const levels *l, size_t slice)
{
    if (!plan_round(p))
        return;
    for (size_t i = 0; i < turns(l); i++) {
        const meeting m = meeting_at(l, slice, i);
        if (m.node == l->node)
            continue;
        plan_recv(p, m.node, m.arriving);
        plan_send(p, m.node, m.leaving);
    }
}

static void lower(plan *p, const levels *l, size_t slice)
{
    size_t i;
    if (!plan_rounds(p, turns(l) * (size_t)l->widest, &i))
        return;
    const meeting m = meeting_at(l, slice, i / (size_t)l->widest);
    const int sender = (int)(i % (size_t)l->widest);
    const blocks rows = equal_blocks(m.arriving, (size_t)l->size * l->x->bytes);
    if (sender < m.size)
        node_scatter(p, l, block(&l->x->outs, rank_at(l, m.first + sender)), block(&rows, sender));
}

static void alltoall_by_node(plan *p, const task *x)
{
    levels l = levels_of(x);
    const size_t slices = divide_up((size_t)l.nodes, TURNS_PER_SLICE);
    claim_sets(p, &l, slices,
               row_bytes(&l) * (1 + (leads(&l) ? 2 * turns(&l) * (size_t)l.size : 0)));
    run_stages(p, &l, slices, &(stages){lift, cross, lower});
}

static estimate cost(const setting *s)
{
    const size_t row = s->widest * s->bytes, all = s->ranks * s->bytes;
    const estimate inside = {.work = (s->cycle ? s->ranks * STEP_TIME + all * COPY_PER_BYTE : 0) +
                                     s->nodes * within(s, GATHER, row).work +
                                     s->ranks * (within(s, SCATTER, s->bytes).work + STEP_TIME),
                             .scratch = 2 * s->widest * all};
    setting direct = *s;
    direct.between = all_at_once_cost;
    return in_two_levels(&direct, 1, s->widest * row, inside);
}

ALGORITHM(ALLTOALL, node_linear, alltoall_by_node, cost, 0, BY_NODE);
