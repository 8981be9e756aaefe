/* An allreduce with several leaders in each node, since one core cannot sum as fast as a fast link
 * brings data. Each slice is cut into a share for each leader, and the leaders of one share run the
 * circulant allreduce among themselves, while the others run theirs. */
#include "algorithms/hier/levels.h"

static int leader_count(const levels *l)
{
    int count = l->x->fanout < l->size ? l->x->fanout : l->size;
    for (int node = 0; l->where && node < l->nodes; node++)
        count = count < node_size(l->where, node) ? count : node_size(l->where, node);
    return count;
}

static span share_of(const levels *l, span whole, size_t slice, int leader)
{
    const blocks shares = split_evenly(segment(whole, l->x->slice, slice), l->leaders, l->x->unit);
    return block(&shares, leader);
}

static void lift_shares(plan *p, const levels *l, size_t slice)
{
    const bool emits = plan_round(p);
    levels led = *l;
    for (led.leader = 0; emits && led.leader < l->leaders; led.leader++)
        node_reduce(p, &led, share_of(l, l->x->out, slice, led.leader),
                    share_of(l, l->x->in, slice, led.leader));
}

static void sum_share(plan *p, const levels *l, size_t slice)
{
    task part = task_between(l);
    part.in = part.out = share_of(l, l->x->out, slice, l->index);
    part.bytes = part.in.bytes;
    l->x->between(p, &part);
}

static void lower_shares(plan *p, const levels *l, size_t slice)
{
    const bool emits = plan_round(p);
    levels led = *l;
    for (led.leader = 0; emits && led.leader < l->leaders; led.leader++)
        node_bcast(p, &led, share_of(l, l->x->out, slice, led.leader));
}

static void allreduce_by_leaders(plan *p, const task *x)
{
    levels l = levels_of(x);
    l.leaders = leader_count(&l);
    l.leader = l.index < l.leaders ? l.index : 0;
    run_stages(p, &l, segment_count(x->in, x->slice),
               &(stages){lift_shares, sum_share, lower_shares});
}

/* The leaders share the link, but each has a processor of its own. An empty share is free. */
static estimate cost(const setting *s)
{
    const size_t slices = piece_count(s->bytes, s->slice);
    const size_t most = smaller(s->fanout, s->is_regular ? s->ranks / s->nodes : 1);
    const size_t leaders = smaller(most, piece_count(s->bytes, sizeof(double)));
    const size_t share = divide_up(s->bytes, slices * leaders);
    setting one = *s;
    one.link.per_byte *= leaders;
    /* Steps on the node path take turns. Trees of messages run side by side, and a rank is a leaf
     * in all but its own. */
    estimate inside = then(within(s, REDUCE, share), within(s, BCAST, share));
    inside.work += (leaders - 1) * inside.work / (s->shares_memory ? 1 : 4);
    estimate e = in_two_levels(&one, slices, share, inside);
    e.effort *= leaders;
    return then(e, (estimate){.work = STEP_TIME}); /* a tie goes to one leader */
}

ALGORITHM(ALLREDUCE, node_leaders, allreduce_by_leaders, cost, 0, OVER(ALLREDUCE_circulant),
          FANOUT(4), RADIX(2), SLICE(1 * MiB), WHEN(commuting));
