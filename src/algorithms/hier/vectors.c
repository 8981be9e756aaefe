/* Barrier, bcast and the reductions of one vector, in two levels. The vector crosses each link as
 * often as it would with one rank on a node. */
#include "algorithms/hier/levels.h"

static span input(const levels *l, size_t i)
{
    return segment(l->x->in, l->x->slice, i);
}

static span output(const levels *l, size_t i)
{
    return segment(l->x->out, l->x->slice, i);
}

static void pass(plan *p, const levels *l, span in, span out)
{
    task part = task_between(l);
    part.in = in;
    part.out = out;
    part.bytes = larger(in.bytes, out.bytes);
    l->x->between(p, &part);
}

static void arrive(plan *p, const levels *l, size_t i)
{
    if (plan_round(p))
        node_barrier(p, l, i == 0);
}

static void release(plan *p, const levels *l, size_t i)
{
    arrive(p, l, i + 1);
}

static void pass_output(plan *p, const levels *l, size_t i)
{
    pass(p, l, (span){0}, output(l, i));
}

static void barrier_by_node(plan *p, const task *x)
{
    const levels l = levels_of(x);
    run_stages(p, &l, 1, &(stages){arrive, pass_output, release});
}

static void lower_output(plan *p, const levels *l, size_t i)
{
    if (plan_round(p))
        node_bcast(p, l, output(l, i));
}

static void bcast_by_node(plan *p, const task *x)
{
    const levels l = levels_of(x);
    run_stages(p, &l, segment_count(x->out, x->slice), &(stages){NULL, pass_output, lower_output});
}

/* Where a rank adds up slice i: in scratch, if it has claimed any. */
static span sum(const levels *l, size_t i)
{
    return l->sets.bytes ? set_for(l, i, input(l, i).bytes) : output(l, i);
}

static void lift_sum(plan *p, const levels *l, size_t i)
{
    if (l->size > 1 && plan_round(p))
        node_reduce(p, l, sum(l, i), input(l, i));
}

static void pass_sum(plan *p, const levels *l, size_t i)
{
    pass(p, l, l->size > 1 ? sum(l, i) : input(l, i), sum(l, i));
}

static void reduce_by_node(plan *p, const task *x)
{
    levels l = levels_of(x);
    const size_t slices = segment_count(x->in, x->slice);
    if (x->rank != x->root && l.size > 1 && (leads(&l) || !x->shares_memory))
        claim_sets(p, &l, slices, input(&l, 0).bytes);
    run_stages(p, &l, slices, &(stages){lift_sum, pass_sum, NULL});
}

static void allreduce_by_node(plan *p, const task *x)
{
    const levels l = levels_of(x);
    run_stages(p, &l, segment_count(x->in, x->slice), &(stages){lift_sum, pass_sum, lower_output});
}

static void lower_own_part(plan *p, const levels *l, size_t i)
{
    if (!plan_round(p))
        return;
    const span here = input(l, i), mine = block(&l->x->ins, l->x->rank);
    const size_t start = larger(here.offset, mine.offset);
    const size_t end = larger(start, smaller(here.offset + here.bytes, mine.offset + mine.bytes));
    node_bcast(p, l, sum(l, i));
    plan_copy(p, subspan(l->x->out, start - mine.offset, end - start),
              subspan(sum(l, i), start - here.offset, end - start));
}

/* With blocks of any size, an allreduce of which each rank keeps its own part. */
static void reduce_scatter_by_node(plan *p, const task *x)
{
    levels l = levels_of(x);
    const size_t slices = segment_count(x->in, x->slice);
    claim_sets(p, &l, slices, input(&l, 0).bytes);
    run_stages(p, &l, slices, &(stages){lift_sum, pass_sum, lower_own_part});
}

static estimate vector_cost(const setting *s, size_t bytes, bool lowers, bool in_scratch)
{
    const size_t slices = piece_count(bytes, s->slice), piece = divide_up(bytes, slices);
    estimate inside = {.scratch = in_scratch ? piece : 0};
    if (s->summing && s->widest > 1)
        inside = then(inside, within(s, REDUCE, piece));
    return in_two_levels(s, slices, piece, lowers ? then(inside, within(s, BCAST, piece)) : inside);
}

static estimate barrier_cost(const setting *s)
{
    return in_two_levels(s, 1, 0, repeated(2, within(s, BARRIER, 0)));
}

static estimate to_all_cost(const setting *s)
{
    return vector_cost(s, s->bytes, true, false);
}

static estimate reduce_cost(const setting *s)
{
    return vector_cost(s, s->bytes, false, true);
}

static estimate reduce_scatter_cost(const setting *s)
{
    return vector_cost(s, s->bytes * s->ranks, true, true);
}

ALGORITHM(BARRIER, node_dissemination, barrier_by_node, barrier_cost, 0,
          OVER(BARRIER_dissemination), RADIX(4));
ALGORITHM(BARRIER, node_tree, barrier_by_node, barrier_cost, 0, OVER(BARRIER_tree), RADIX(4));
ALGORITHM(BCAST, node_knomial, bcast_by_node, to_all_cost, 0, OVER(BCAST_knomial), RADIX(4),
          SLICE(0));
ALGORITHM(BCAST, node_pipeline, bcast_by_node, to_all_cost, 0, OVER(BCAST_pipeline), PIPELINED);
ALGORITHM(BCAST, node_double_tree, bcast_by_node, to_all_cost, 0, OVER(BCAST_double_tree),
          PIPELINED);
ALGORITHM(BCAST, node_circulant, bcast_by_node, to_all_cost, 0, OVER(BCAST_circulant), PIPELINED);
ALGORITHM(REDUCE, node_knomial, reduce_by_node, reduce_cost, 0, OVER(REDUCE_knomial), RADIX(4),
          SLICE(0), WHEN(ordered));
ALGORITHM(REDUCE, node_pipeline, reduce_by_node, reduce_cost, 0, OVER(REDUCE_pipeline), PIPELINED,
          WHEN(ordered));
ALGORITHM(REDUCE, node_double_tree, reduce_by_node, reduce_cost, 0, OVER(REDUCE_double_tree),
          PIPELINED, WHEN(commuting));
ALGORITHM(REDUCE, node_in_order_binary, reduce_by_node, reduce_cost, 0,
          OVER(REDUCE_in_order_binary), PIPELINED);
ALGORITHM(REDUCE, node_circulant, reduce_by_node, reduce_cost, 0, OVER(REDUCE_circulant), PIPELINED,
          WHEN(commuting));
ALGORITHM(ALLREDUCE, node_tree, allreduce_by_node, to_all_cost, 0, OVER(ALLREDUCE_tree), RADIX(4),
          SLICE(0));
ALGORITHM(ALLREDUCE, node_exchange, allreduce_by_node, to_all_cost, 0, OVER(ALLREDUCE_exchange),
          RADIX(4), SLICE(0));
ALGORITHM(ALLREDUCE, node_circulant, allreduce_by_node, to_all_cost, 0, OVER(ALLREDUCE_circulant),
          RADIX(2), SLICE(256 * KiB), WHEN(commuting));
ALGORITHM(ALLREDUCE, node_double_tree, allreduce_by_node, to_all_cost, 0,
          OVER(ALLREDUCE_double_tree), PIPELINED, WHEN(commuting));
ALGORITHM(ALLREDUCE, node_rabenseifner, allreduce_by_node, to_all_cost, 0,
          OVER(ALLREDUCE_rabenseifner), SLICE(256 * KiB));
ALGORITHM(REDUCE_SCATTER, node_exchange, reduce_scatter_by_node, reduce_scatter_cost, 0,
          OVER(ALLREDUCE_exchange), RADIX(4), SLICE(0));
