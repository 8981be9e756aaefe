/* Pipelined reduction up a tree. Children are combined in a fixed order. */
#include "algorithms/parts.h"

/* Where a rank has segment i of its subtree's result. */
static span partial(const task *x, const tree *t, span slots, size_t i)
{
    if (t->parent == NOBODY)
        return segment(x->out, x->segment, i);
    return t->children ? slot(slots, x->in, x->segment, i) : segment(x->in, x->segment, i);
}

/* Combines segment i while passing on segment i - 1. */
void reduce_up(plan *p, const task *x, const tree *t)
{
    const bool inner = t->parent != NOBODY && t->children;
    const span slots = inner ? claim_slots(p, x->in, x->segment) : (span){0};
    size_t i;
    if (!plan_rounds(p, segment_count(x->in, x->segment) + 1, &i))
        return;
    const span sum = partial(x, t, slots, i);
    span so_far = segment(x->in, x->segment, i);
    for (int c = 0; c < t->children; c++) {
        const int child = t->child[c].rank;
        plan_combine(p, child, sum, so_far, child < x->rank ? INCOMING_FIRST : OWN_FIRST);
        so_far = sum;
    }
    plan_copy(p, sum, so_far); /* only a rank that is alone has anything to copy */
    if (t->parent != NOBODY)
        plan_contribute(p, t->parent, partial(x, t, slots, i - 1));
}

static void over(plan *p, const task *x, tree_shape *shape, int width)
{
    tree t;
    shape(&t, x->ranks, x->rank, x->root, width);
    reduce_up(p, x, &t);
}

static void reduce_chain(plan *p, const task *x)
{
    over(p, x, tree_chains, x->fanout);
}

static void reduce_kary(plan *p, const task *x)
{
    over(p, x, tree_kary, x->radix);
}

static void reduce_knomial(plan *p, const task *x)
{
    over(p, x, tree_knomial, x->radix);
}

static void reduce_in_order_binary(plan *p, const task *x)
{
    tree t;
    tree_in_order(&t, x->ranks, x->rank, x->root);
    reduce_up(p, x, &t);
}

static estimate in_order_cost(const setting *s)
{
    const size_t depth = levels_to(s->ranks, 2), load = s->ranks > 3 ? 2 : 1;
    size_t far = !s->cycle && !is_power_of_two((int)s->ranks); /* a subtree lies across nodes */
    for (size_t level = 1; level <= depth; level++)
        far += far_peers(s, larger(s->ranks >> level, 1), 1);
    far = smaller(larger(far, 1), depth);
    const size_t out =
        s->crowd > 1 && s->cycle ? 2 * s->crowd - 2 * s->crowd / s->cycle : smaller(far, load);
    return down_tree(s, s->bytes, (route){depth, 2 * depth - 1, load},
                     (route){far, 2 * far - 1, smaller(far, load)}, out);
}

ALGORITHM(REDUCE, chain, reduce_chain, chains_cost, 2, FANOUT(4), SEGMENT(0), WHEN(ordered),
          DEVICE);
ALGORITHM(REDUCE, pipeline, reduce_chain, chains_cost, 3, SEGMENT(0), WHEN(ordered), DEVICE);
ALGORITHM(REDUCE, binary, reduce_kary, kary_cost, 4, SEGMENT(0), WHEN(ordered), DEVICE);
ALGORITHM(REDUCE, binomial, reduce_knomial, knomial_cost, 5, SEGMENT(0), WHEN(ordered), DEVICE);
ALGORITHM(REDUCE, in_order_binary, reduce_in_order_binary, in_order_cost, 6, SEGMENT(0));
ALGORITHM(REDUCE, knomial, reduce_knomial, knomial_cost, 8, RADIX(4), SEGMENT(0), WHEN(ordered),
          DEVICE);
ALGORITHM(REDUCE, kary, reduce_kary, kary_cost, 0, RADIX(2), SEGMENT(0), WHEN(ordered), DEVICE);
