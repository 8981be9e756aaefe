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

static void bcast_chain(plan *p, const task *x)
{
    over(p, x, tree_chains, x->fanout);
}

static void bcast_kary(plan *p, const task *x)
{
    over(p, x, tree_kary, x->radix);
}

static void bcast_knomial(plan *p, const task *x)
{
    over(p, x, tree_knomial, x->radix);
}

estimate knomial_cost(const setting *s)
{
    size_t levels = 0, children = 0, reach = 1;
    for (; reach * s->radix < s->ranks; reach *= s->radix, levels++)
        children += s->radix - 1;
    children += quotient(s->ranks - 1, reach);
    return down_tree(s, levels + 1, children, children, s->ring_crowd);
}

estimate kary_cost(const setting *s)
{
    const size_t width = smaller(s->radix, s->ranks - 1);
    size_t depth = 0;
    for (size_t reached = 1; reached < s->ranks; reached = reached * s->radix + 1)
        depth++;
    return down_tree(s, depth, width, depth * width, s->ring_crowd);
}

estimate chains_cost(const setting *s)
{
    const size_t width = smaller(s->fanout, s->ranks - 1);
    const size_t length = piece_count(s->ranks - 1, width);
    return down_tree(s, length, width, width + length - 1, s->ring_crowd);
}

ALGORITHM(BCAST, chain, bcast_chain, chains_cost, 2, FANOUT(4), SEGMENT(0), DEVICE);
ALGORITHM(BCAST, pipeline, bcast_chain, chains_cost, 3, SEGMENT(0), DEVICE);
ALGORITHM(BCAST, binary, bcast_kary, kary_cost, 5, SEGMENT(0), DEVICE);
ALGORITHM(BCAST, binomial, bcast_knomial, knomial_cost, 6, SEGMENT(0), DEVICE);
ALGORITHM(BCAST, knomial, bcast_knomial, knomial_cost, 7, RADIX(4), SEGMENT(0), DEVICE);
