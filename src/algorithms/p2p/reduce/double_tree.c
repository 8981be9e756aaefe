/* Segments go up two binary trees in turn: bcast/double_tree.c, run backwards. */
#include "algorithms/parts.h"

/* Where a rank has segment i of its subtree's result. */
static span partial(const task *x, const branch *b, span slots, size_t i)
{
    const span own = segment(x->in, x->segment, i);
    if (b->parent == NOBODY)
        return segment(x->out, x->segment, i);
    return b->children ? subspan(slots, i / 2 % SLOTS * x->segment, own.bytes) : own;
}

void climb_branch(plan *p, const branch *b, span sum, span own, span finished)
{
    for (int c = 0; c < b->children; c++, own = sum)
        plan_combine(p, b->child[c], sum, own, OWN_FIRST);
    if (b->parent == NOBODY)
        plan_copy(p, sum, own); /* only a rank that is alone has anything to copy */
    else
        plan_contribute(p, b->parent, finished);
}

static void reduce_double_tree(plan *p, const task *x)
{
    const double_tree t = double_tree_of(x->ranks, x->rank, x->root);
    task cut = *x;
    cut.segment = double_tree_segment(x, x->in);
    const span slots = x->rank == x->root ? (span){0} : claim_slots(p, x->in, cut.segment);
    const size_t pairs = divide_up(segment_count(x->in, cut.segment), 2);
    size_t i;
    if (!plan_rounds(p, pairs + (size_t)t.height + 1, &i))
        return;
    for (size_t side = 0; side < 2; side++) {
        const branch *const b = &t.side[side];
        const size_t arriving = 2 * (i - (size_t)(t.height - b->depth)) + side;
        climb_branch(p, b, partial(&cut, b, slots, arriving), segment(x->in, cut.segment, arriving),
                     partial(&cut, b, slots, arriving - 2));
    }
}

ALGORITHM(REDUCE, double_tree, reduce_double_tree, double_tree_cost, 0, SEGMENT(32 * KiB),
          WHEN(commuting));
