/* Collectives among the ranks of one node, as a step on the node path or as messages. */
#include "algorithms/hier/levels.h"

enum { RADIX_WITHIN = 4 };

static const span nothing = {0};

static bool takes_node_path(const levels *l)
{
    return l->x->shares_memory && l->size > 1;
}

void enter_node(plan *p, const levels *l, group *g)
{
    const int first = first_position(l, l->node);
    *g = l->where ? (group){.members = l->where->members + first}
                  : (group){.first = first, .ranks = l->x->ranks};
    plan_enter(p, g);
}

static void enter_tree(plan *p, const levels *l, group *g, tree *t)
{
    enter_node(p, l, g);
    if (l->x->commutes || l->leader == 0)
        tree_knomial(t, l->size, l->index, l->leader, RADIX_WITHIN);
    else
        tree_in_order(t, l->size, l->index, l->leader);
}

void node_barrier(plan *p, const levels *l, bool is_arrival)
{
    plan_fence(p);
    if (takes_node_path(l)) {
        plan_node(p, BARRIER, 0, nothing, nothing);
    } else {
        group g;
        tree t;
        enter_tree(p, l, &g, &t);
        (is_arrival ? signal_up : signal_down)(p, &t);
        plan_leave(p);
    }
    plan_fence(p);
}

void node_bcast(plan *p, const levels *l, span data)
{
    if (takes_node_path(l)) {
        plan_node(p, BCAST, l->leader, leads(l) ? nothing : data, leads(l) ? data : nothing);
        return;
    }
    group g;
    tree t;
    enter_tree(p, l, &g, &t);
    if (t.parent != NOBODY)
        plan_recv(p, t.parent, data);
    for (int c = t.children; c-- > 0;)
        plan_send(p, t.child[c].rank, data);
    plan_leave(p);
}

void node_reduce(plan *p, const levels *l, span sum, span own)
{
    if (takes_node_path(l)) {
        plan_node(p, REDUCE, l->leader, leads(l) ? sum : nothing, own);
        return;
    }
    group g;
    tree t;
    enter_tree(p, l, &g, &t);
    for (int c = 0; c < t.children; c++, own = sum) {
        const int child = t.child[c].rank;
        plan_combine(p, child, sum, own, child < l->index ? INCOMING_FIRST : OWN_FIRST);
    }
    if (t.parent != NOBODY)
        plan_contribute(p, t.parent, own);
    else
        plan_copy(p, sum, own);
    plan_leave(p);
}

/* The node's blocks begin at block `first`. */
static void send_blocks(plan *p, const levels *l, const blocks *all, int first, span own,
                        bool inward)
{
    const span at_leader = block(all, first + l->leader);
    group g;
    enter_node(p, l, &g);
    if (!leads(l))
        (inward ? plan_send : plan_recv)(p, l->leader, own);
    for (int other = 0; leads(l) && other < l->size; other++)
        if (other != l->leader)
            (inward ? plan_recv : plan_send)(p, other, block(all, first + other));
    if (leads(l))
        plan_copy(p, inward ? at_leader : own, inward ? own : at_leader);
    plan_leave(p);
}

static void move_blocks(plan *p, const levels *l, span all, span own, bool inward)
{
    const blocks each = equal_blocks(all, own.bytes);
    const span one = leads(l) && spans_equal(own, block(&each, l->leader)) ? nothing : own;
    const span many = leads(l) ? all : nothing;
    if (takes_node_path(l))
        plan_node(p, inward ? GATHER : SCATTER, l->leader, inward ? many : one,
                  inward ? one : many);
    else
        send_blocks(p, l, &each, 0, own, inward);
}

void node_gatherv(plan *p, const levels *l, const blocks *all, span own)
{
    send_blocks(p, l, all, first_position(l, l->node), own, true);
}

void node_scatterv(plan *p, const levels *l, span own, const blocks *all)
{
    send_blocks(p, l, all, first_position(l, l->node), own, false);
}

void node_gather(plan *p, const levels *l, span all, span own)
{
    move_blocks(p, l, all, own, true);
}

void node_scatter(plan *p, const levels *l, span own, span all)
{
    move_blocks(p, l, all, own, false);
}

/* On the node path: a flag's way to another core, and a byte's. */
#define FLAG_TIME (150 * NANOSECOND)
#define SHARED_PER_BYTE (80 * PICOSECOND)

estimate cost_within(collective which, size_t ranks, size_t bytes, bool shares_memory)
{
    const bool has_blocks = has_rank_blocks(which);
    const size_t copies = has_blocks ? ranks : collective_reduces(which) ? 2 : 1;
    const size_t depth = levels_to(ranks, RADIX_WITHIN);
    if (ranks == 1)
        return (estimate){.work = which == BCAST ? 0 : bytes * COPY_PER_BYTE};
    if (shares_memory)
        return (estimate){.work = FLAG_TIME * depth + SHARED_PER_BYTE * bytes * copies};
    const size_t messages = has_blocks ? ranks - 1 : smaller(ranks - 1, (RADIX_WITHIN - 1) * depth);
    return (estimate){(has_blocks ? 1 : depth) * (MEMORY_LATENCY + MEMORY_OVERHEAD) * NANOSECOND,
                      .work = messages * overlapped(MEMORY_OVERHEAD * NANOSECOND,
                                                    bytes * (NANOSECOND / MEMORY_SPEED))};
}
