/* Van de Geijn's broadcast: scatter the message, then allgather it. No rank sends more than twice
 * its size. With a segment size, it goes in slices that have a segment for each rank. */
#include "algorithms/parts.h"

static void scatter_slice(plan *p, const task *x)
{
    tree t;
    tree_knomial(&t, x->ranks, x->rank, 0, 2);
    if (t.parent != NOBODY)
        plan_recv(p, t.parent, block_range(&x->outs, x->rank, t.size));
    for (int c = t.children; c-- > 0;)
        plan_send(p, t.child[c].rank, block_range(&x->outs, t.child[c].rank, t.child[c].size));
}

static void scatter_then_spread(plan *p, const task *x, bool by_ring)
{
    if (x->bytes < (size_t)x->ranks * SHORTEST_SHARE) {
        tree wide;
        tree_knomial(&wide, x->ranks, x->rank, x->root, SHORT_RADIX);
        bcast_down(p, &wide, x->out, 0);
        return;
    }
    const size_t turns = by_ring ? (size_t)x->ranks : 1;
    size_t i;
    if (!plan_rounds(p, slice_count(x) * turns, &i))
        return;
    group turned;
    const task whole = enter_from_root(p, x, &turned);
    task slice = slice_of(&whole, i / turns);
    slice.in = block(&slice.outs, slice.rank);
    if (i % turns == 0)
        scatter_slice(p, &slice);
    else
        spread_one_place(p, &slice, 0, (int)(i % turns));
    if (!by_ring)
        (is_power_of_two(x->ranks) ? spread_by_doubling : spread_by_bruck)(p, &slice, 0);
    plan_leave(p);
}

static void bcast_scatter_allgather(plan *p, const task *x)
{
    scatter_then_spread(p, x, false);
}

static void bcast_scatter_ring(plan *p, const task *x)
{
    scatter_then_spread(p, x, true);
}

static estimate cost(const setting *s, formula *spread, size_t rounds)
{
    if (s->bytes < s->ranks * SHORTEST_SHARE)
        return short_cost(s);
    estimate e = in_two_phases(s, binomial_blocks_cost, spread, rounds);
    if (s->ranks == 2) /* the root sends both halves at once */
        e.lead /= 2;
    return e;
}

static estimate with_doubling_cost(const setting *s)
{
    return cost(s, bruck_cost, 1);
}

static estimate with_ring_cost(const setting *s)
{
    return cost(s, ring_cost, s->ranks / 2);
}

ALGORITHM(BCAST, scatter_allgather, bcast_scatter_allgather, with_doubling_cost, 8, SEGMENT(0));
ALGORITHM(BCAST, scatter_ring, bcast_scatter_ring, with_ring_cost, 9, SEGMENT(0));
