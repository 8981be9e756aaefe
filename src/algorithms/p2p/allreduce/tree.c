/* Reduces to rank 0 and broadcasts from there. The fewest messages, and it suits a device. */
#include "algorithms/parts.h"

static void allreduce_tree(plan *p, const task *x)
{
    tree t;
    tree_kary(&t, x->ranks, x->rank, 0, x->radix);
    reduce_up(p, x, &t);
    bcast_down(p, &t, x->out, x->segment);
}

static estimate cost(const setting *s)
{
    return then(kary_cost(s), part_cost(s, kary_cost, s->ranks, s->bytes, false));
}

ALGORITHM(ALLREDUCE, tree, allreduce_tree, cost, 2, RADIX(2), SEGMENT(0), DEVICE);
