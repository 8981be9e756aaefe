/* Segments go down two binary trees in turn. Like the pipeline, it sends the message once over each
 * link, but it fills in log p steps. */
#include "shapes/double_tree.h"
#include "algorithms/parts.h"

/* A rank may lie above another in one tree and below it in the other. So that they cannot wait for
 * each other, both ends of an edge have pair i of segments in round i + depth. */
void bcast_double_tree(plan *p, const task *x)
{
    const double_tree t = double_tree_of(x->ranks, x->rank, x->root);
    const size_t size = x->segment ? x->segment : divide_up(x->out.bytes, 2);
    size_t i;
    if (!plan_rounds(p, divide_up(segment_count(x->out, size), 2) + (size_t)t.height, &i))
        return;
    for (size_t side = 0; side < 2; side++) {
        const branch *b = &t.side[side];
        const size_t leaving = 2 * (i - (size_t)b->depth) + side;
        if (b->parent != NOBODY)
            plan_recv(p, b->parent, segment(x->out, size, leaving + 2));
        for (int c = 0; c < b->children; c++)
            plan_send(p, b->child[c], segment(x->out, size, leaving));
    }
}
