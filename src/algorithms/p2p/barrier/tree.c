/* Arrivals go up a tree and the release comes down: the fewest signals, in 2 log p steps. */
#include "algorithms/parts.h"

void signal_up(plan *p, const tree *t)
{
    for (int c = 0; c < t->children; c++)
        plan_await(p, t->child[c].rank);
    plan_fence(p);
    if (t->parent != NOBODY)
        plan_signal(p, t->parent);
}

void signal_down(plan *p, const tree *t)
{
    if (t->parent != NOBODY)
        plan_await(p, t->parent);
    plan_fence(p);
    for (int c = t->children; c-- > 0;)
        plan_signal(p, t->child[c].rank);
}

static void barrier_tree(plan *p, const task *x)
{
    if (!plan_round(p))
        return;
    tree t;
    tree_knomial(&t, x->ranks, x->rank, 0, x->radix);
    signal_up(p, &t);
    signal_down(p, &t);
}

static estimate cost(const setting *s)
{
    return repeated(2, knomial_cost(s));
}

ALGORITHM(BARRIER, tree, barrier_tree, cost, 6, RADIX(2), DEVICE);
