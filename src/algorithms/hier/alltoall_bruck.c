/* All-to-all in two levels, for the shortest blocks. The leaders run Bruck's on what their nodes
 * have for each other, so each sends log n messages, and a node meets only twice. Every rank then
 * picks its blocks from all that has come to its node. */
#include "algorithms/hier/levels.h"

/* A set has the node's blocks, and behind them a second copy, or this rank's in order of position.
 */
static blocks nodes_blocks(const levels *l, size_t each)
{
    return equal_blocks(set_for(l, 0, (size_t)l->size * l->x->in.bytes), each);
}

static span second_copy(const levels *l)
{
    return subspan(l->sets, (size_t)l->size * l->x->in.bytes, (size_t)l->size * l->x->in.bytes);
}

static void lift(plan *p, const levels *l, size_t slice)
{
    (void)slice;
    const task *const x = l->x;
    const blocks row = equal_blocks(subspan(second_copy(l), 0, x->in.bytes), x->bytes);
    for (batch b = plan_batch(p, 0, l->in_order ? 0 : x->ranks); b.first < b.end; b.first++)
        plan_copy(p, block(&row, b.first), block(&x->ins, rank_at(l, b.first)));
    if (plan_round(p))
        node_gather(p, l, nodes_blocks(l, 0).whole, l->in_order ? x->in : row.whole);
}

static void cross(plan *p, const levels *l, size_t slice)
{
    (void)slice;
    const blocks by_sender = nodes_blocks(l, (size_t)l->size * l->x->bytes);
    const blocks by_target = blocks_in(second_copy(l), by_sender);
    for (batch b = plan_batch(p, 0, l->x->ranks); b.first < b.end; b.first++)
        plan_copy(p, block(&by_target, b.first),
                  block(&by_sender, b.first % l->size * l->nodes + b.first / l->size));
    task part = task_between(l);
    part.bytes = (size_t)l->size * by_sender.each;
    part.ins = equal_blocks(part.in = by_target.whole, part.bytes);
    part.outs = equal_blocks(part.out = by_sender.whole, part.bytes);
    l->x->between(p, &part);
}

static void lower(plan *p, const levels *l, size_t slice)
{
    (void)slice;
    const task *const x = l->x;
    const blocks by_sender = nodes_blocks(l, (size_t)l->size * x->bytes);
    if (plan_round(p))
        node_bcast(p, l, by_sender.whole);
    for (batch b = plan_batch(p, 0, x->ranks); b.first < b.end; b.first++)
        plan_copy(p, block(&x->outs, rank_at(l, b.first)),
                  subspan(block(&by_sender, b.first), (size_t)l->index * x->bytes, x->bytes));
}

static void alltoall_by_node(plan *p, const task *x)
{
    levels l = levels_of(x);
    claim_sets(p, &l, 1, (size_t)(l.size + (leads(&l) ? l.size : 1)) * x->in.bytes);
    run_stages(p, &l, 1, &(stages){lift, cross, lower});
}

static estimate cost(const setting *s)
{
    const size_t row = s->ranks * s->bytes, all = s->widest * row;
    estimate inside = then(within(s, GATHER, row), within(s, BCAST, all));
    inside.work += (s->cycle ? 3 : 2) * s->ranks * STEP_TIME + (all + row) * COPY_PER_BYTE;
    inside.scratch = 2 * all;
    return in_two_levels(s, 1, s->widest * s->widest * s->bytes, inside);
}

static bool has_equal_nodes(const problem *x)
{
    return !x->placement || (int64_t)x->placement->nodes * x->placement->widest == x->ranks;
}

static bool is_apart_on_equal_nodes(const problem *x)
{
    return has_equal_nodes(x) && !x->in_place;
}

static const condition when_equal = {"the nodes have equally many ranks", has_equal_nodes};
const condition when_equal_and_apart = {"the nodes have equally many ranks, not in place",
                                        is_apart_on_equal_nodes};

ALGORITHM(ALLTOALL, node_bruck, alltoall_by_node, cost, 0, OVER(ALLTOALL_bruck), RADIX(2),
          WHEN(equal));
