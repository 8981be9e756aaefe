/* Scans in two levels. The leaders scan their nodes' totals, while each node scans its own ranks.
 * Each rank then puts what the earlier nodes came to in front of its result. */
#include "algorithms/hier/levels.h"

static void scan_by_node(plan *p, const task *x, bool is_inclusive)
{
    task ordered = *x;
    ordered.commutes = false; /* a node counts only if it is a run of ranks */
    const levels l = levels_of(&ordered);
    const span total = plan_scratch(p, x->in.bytes), before = plan_scratch(p, x->in.bytes);
    if (plan_round(p) && l.node + 1 < l.nodes)
        node_reduce(p, &l, total, x->in);

    group g;
    task part = *x;
    part.ranks = l.size;
    part.rank = l.index;
    enter_node(p, &l, &g);
    (is_inclusive ? SCAN_recursive_doubling : EXSCAN_recursive_doubling).build(p, &part);
    plan_leave(p);

    part = task_between(&l);
    part.in = total;
    part.out = before;
    enter_leaders(p, &l, &g);
    if (leads(&l))
        x->between(p, &part);
    plan_leave(p);

    if (!plan_round(p) || l.node == 0)
        return;
    node_bcast(p, &l, before);
    if (is_inclusive || l.index > 0)
        plan_reduce(p, x->out, before, x->out);
    else
        plan_copy(p, x->out, before);
}

static void scan(plan *p, const task *x)
{
    scan_by_node(p, x, true);
}

static void exscan(plan *p, const task *x)
{
    scan_by_node(p, x, false);
}

static estimate cost(const setting *s)
{
    const duration summing = s->bytes * s->summing;
    const estimate hop = one_message(s, s->bytes, 0);
    estimate inside = {.work = levels_to(s->widest, 2) * (total(hop) + summing)};
    if (s->nodes > 1) /* the node's own scan overlaps the leaders' */
        inside.work = inside.work / 2 + total(within(s, REDUCE, s->bytes)) +
                      total(within(s, BCAST, s->bytes));
    inside.scratch = 3 * s->bytes;
    return in_two_levels(s, 1, s->bytes, inside);
}

ALGORITHM(SCAN, node_linear, scan, cost, 0, OVER(EXSCAN_linear));
ALGORITHM(SCAN, node_doubling, scan, cost, 0, OVER(EXSCAN_recursive_doubling));
ALGORITHM(EXSCAN, node_linear, exscan, cost, 0, OVER(EXSCAN_linear));
ALGORITHM(EXSCAN, node_doubling, exscan, cost, 0, OVER(EXSCAN_recursive_doubling));
