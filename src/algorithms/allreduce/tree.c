/* Reduces to rank 0 and broadcasts from there. The fewest messages, and it suits a device. */
#include "algorithms/parts.h"

void allreduce_tree(plan *p, const task *x)
{
    tree t;
    tree_kary(&t, x->ranks, x->rank, 0, x->radix);
    reduce_up(p, x, &t);
    bcast_down(p, &t, x->out, x->segment);
}
