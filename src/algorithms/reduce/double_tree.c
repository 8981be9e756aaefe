/* Segments go up two binary trees in turn: bcast/double_tree.c, run backwards. */
#include "shapes/double_tree.h"
#include "algorithms/parts.h"

/* Where a rank has segment i of its subtree's result. */
static span partial(const task *x, const branch *b, span slots, size_t i)
{
    const span own = segment(x->in, x->segment, i);
    if (b->parent == NOBODY)
        return segment(x->out, x->segment, i);
    return b->children ? subspan(slots, i / 2 % SLOTS * x->segment, own.bytes) : own;
}

static void climb(plan *p, const task *x, const branch *b, span slots, size_t arriving)
{
    const span sum = partial(x, b, slots, arriving);
    span so_far = segment(x->in, x->segment, arriving);
    for (int c = 0; c < b->children; c++, so_far = sum)
        plan_combine(p, b->child[c], sum, so_far, OWN_FIRST);
    plan_copy(p, sum, so_far); /* only a rank that is alone has anything to copy */
    if (b->parent != NOBODY)
        plan_contribute(p, b->parent, partial(x, b, slots, arriving - 2));
}

void reduce_double_tree(plan *p, const task *x)
{
    const double_tree t = double_tree_of(x->ranks, x->rank, x->root);
    task cut = *x;
    cut.segment = x->segment ? x->segment : round_up(divide_up(x->in.bytes, 2), x->unit);
    const span slots = x->rank == x->root ? (span){0} : claim_slots(p, x->in, cut.segment);
    const size_t pairs = divide_up(segment_count(x->in, cut.segment), 2);
    size_t i;
    if (plan_rounds(p, pairs + (size_t)t.height + 1, &i))
        for (size_t side = 0; side < 2; side++) {
            const size_t delay = (size_t)(t.height - t.side[side].depth);
            climb(p, &cut, &t.side[side], slots, 2 * (i - delay) + side);
        }
}
