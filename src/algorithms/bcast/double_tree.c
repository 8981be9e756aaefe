/* Segments go down two binary trees in turn. Like the pipeline, it sends the message once over each
 * link, but it fills in log p steps. */
#include "algorithms/parts.h"

/* A rank may lie above another in one tree and below it in the other. So that they cannot wait for
 * each other, both ends of an edge have pair i of segments in round i + depth. */
void descend_double_tree(plan *p, const double_tree *t, span data, size_t size, size_t round)
{
    for (size_t side = 0; side < 2; side++) {
        const branch *b = &t->side[side];
        const size_t leaving = 2 * (round - (size_t)b->depth) + side;
        if (b->parent != NOBODY)
            plan_recv(p, b->parent, segment(data, size, leaving + 2));
        for (int c = 0; c < b->children; c++)
            plan_send(p, b->child[c], segment(data, size, leaving));
    }
}

static void bcast_double_tree(plan *p, const task *x)
{
    const double_tree t = double_tree_of(x->ranks, x->rank, x->root);
    const size_t size = double_tree_segment(x, x->out);
    size_t i;
    if (plan_rounds(p, divide_up(segment_count(x->out, size), 2) + (size_t)t.height, &i))
        descend_double_tree(p, &t, x->out, size, i);
}

estimate double_tree_cost(const setting *s)
{
    setting half = *s;
    half.bytes = divide_up(s->bytes, 2);
    if (s->is_stream) /* as measured, where two streams meet on a link */
        half.per_byte += (uint64_t)s->per_byte / 10;
    const size_t depth = levels_to(s->ranks, 2);
    return down_tree(&half, depth, 2, 2 * depth, smaller(s->crowd, 2 * s->ring_crowd));
}

ALGORITHM(BCAST, double_tree, bcast_double_tree, double_tree_cost, 0, SEGMENT(32 * KiB));
