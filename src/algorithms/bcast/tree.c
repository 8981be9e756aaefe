/* Pipelined broadcast down a tree. Wide trees suit short messages, and deep ones long. */
#include "algorithms/parts.h"

/* Takes segment i while passing on segment i - 1, to the largest subtree first. */
void bcast_down(plan *p, const tree *t, span data, size_t segment_bytes)
{
    size_t i;
    if (!plan_rounds(p, segment_count(data, segment_bytes) + 1, &i))
        return;
    if (t->parent != NOBODY)
        plan_recv(p, t->parent, segment(data, segment_bytes, i));
    for (int c = t->children; c-- > 0;)
        plan_send(p, t->child[c].rank, segment(data, segment_bytes, i - 1));
}

static void over(plan *p, const task *x, tree_shape *shape, int width)
{
    tree t;
    shape(&t, x->ranks, x->rank, x->root, width);
    bcast_down(p, &t, x->out, x->segment);
}

void bcast_chain(plan *p, const task *x)
{
    over(p, x, tree_chains, x->fanout);
}

void bcast_pipeline(plan *p, const task *x)
{
    over(p, x, tree_chains, 1);
}

void bcast_binary(plan *p, const task *x)
{
    over(p, x, tree_kary, 2);
}

void bcast_binomial(plan *p, const task *x)
{
    over(p, x, tree_knomial, 2);
}

void bcast_knomial(plan *p, const task *x)
{
    over(p, x, tree_knomial, x->radix);
}
