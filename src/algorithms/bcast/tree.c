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

void bcast_chain(plan *p, const task *x)
{
    tree t;
    tree_chains(&t, x->ranks, x->rank, x->root, x->fanout);
    bcast_down(p, &t, x->out, x->segment);
}

void bcast_pipeline(plan *p, const task *x)
{
    tree t;
    tree_chains(&t, x->ranks, x->rank, x->root, 1);
    bcast_down(p, &t, x->out, x->segment);
}

void bcast_binary(plan *p, const task *x)
{
    tree t;
    tree_kary(&t, x->ranks, x->rank, x->root, 2);
    bcast_down(p, &t, x->out, x->segment);
}

void bcast_binomial(plan *p, const task *x)
{
    tree t;
    tree_knomial(&t, x->ranks, x->rank, x->root, 2);
    bcast_down(p, &t, x->out, x->segment);
}

void bcast_knomial(plan *p, const task *x)
{
    tree t;
    tree_knomial(&t, x->ranks, x->rank, x->root, x->radix);
    bcast_down(p, &t, x->out, x->segment);
}
