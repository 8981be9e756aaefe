/* Gathers up a k-nomial tree to rank 0, and broadcasts from there. It has the fewest messages,
 * which counts where ranks share their processors. */
#include "algorithms/parts.h"

static void allgather_tree(plan *p, const task *x)
{
    tree t;
    tree_knomial(&t, x->ranks, x->rank, 0, x->radix);
    if (plan_round(p)) {
        plan_copy(p, block(&x->outs, x->rank), x->in);
        for (int c = 0; c < t.children; c++)
            plan_recv(p, t.child[c].rank, block_range(&x->outs, t.child[c].rank, t.child[c].size));
        if (t.parent != NOBODY)
            plan_send(p, t.parent, block_range(&x->outs, x->rank, t.size));
    }
    bcast_down(p, &t, x->outs.whole, 0);
}

/* On the way up, the root's children share all blocks between them. */
static estimate cost(const setting *s)
{
    const size_t all = in_blocks(s, s->ranks), levels = levels_to(s->ranks, s->radix);
    const estimate up =
        part_cost(s, knomial_cost, s->ranks, all / ((s->radix - 1) * levels + 1), false);
    estimate e = then(up, part_cost(s, knomial_cost, s->ranks, all, false));
    e.period = total(e) / 2;
    return e;
}

ALGORITHM(ALLGATHER, tree, allgather_tree, cost, 0, RADIX(4));
ALGORITHM(ALLGATHERV, tree, allgather_tree, cost, 0, RADIX(4));
