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
    setting both = *s;
    if (s->is_stream) /* as measured, where two streams meet on a link */
        both.link.per_byte += (uint64_t)s->link.per_byte / 10;
    size_t depth = 0, far = 0;
    for (size_t distance = 1; distance < s->ranks; distance *= 2, depth++)
        far += far_peers(s, distance, 1);
    const size_t half = larger(divide_up(s->bytes, 2), smaller(s->segment, s->bytes));
    const size_t out = s->cycle       ? 2 * s->crowd - 2 * s->crowd / s->cycle
                       : s->crowd > 1 ? 2 + smaller(far, 2)
                                      : 2;
    far = smaller(larger(far, 1) + (!s->cycle && !is_power_of_two((int)s->crowd)), depth);
    const size_t alone = half == s->bytes; /* one tree has it all */
    estimate e = down_tree(&both, half, (route){depth, 2 * depth - alone, 2},
                           (route){far, 2 * far - alone, 2}, out >> alone);
    e.period = alone || depth < 3 ? 0 : e.lead / depth; /* the trees share some edges */
    e.effort *= 2 - alone;
    return e;
}

ALGORITHM(BCAST, double_tree, bcast_double_tree, double_tree_cost, 0, SEGMENT(32 * KiB));
