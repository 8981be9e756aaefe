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

/* Where subtrees do not fit the nodes, one of the lower edges joins two nodes as well. */
static route across_border(const setting *s, route all, route far)
{
    const size_t more = smaller(all.turns - far.turns, s->radix / 2);
    const bool deepens = more && far.depth < all.depth && s->ranks > 2 * s->crowd;
    return (route){far.depth + deepens, far.turns + more, far.load};
}

estimate knomial_cost(const setting *s)
{
    route all = {0}, far = {0};
    size_t out = 0;
    bool fits = true;
    for (size_t reach = 1, deepest = 1; reach < s->ranks; reach *= s->radix, deepest += reach) {
        const bool is_top = reach * s->radix >= s->ranks, deepens = deepest < s->ranks;
        const size_t children = is_top ? quotient(s->ranks - 1, reach) : s->radix - 1;
        const size_t distant = far_peers(s, reach, children);
        all = (route){all.depth + deepens, all.turns + children, all.load + children};
        far = (route){far.depth + (distant && (deepens || !far.depth)), far.turns + distant,
                      far.load + distant};
        out += distant * (s->cycle ? sharing(s, reach * s->radix) : 1);
        if (fits && !s->cycle && s->crowd > 1)
            fits = (reach < s->crowd ? s->crowd % reach : reach % s->crowd) == 0;
    }
    return down_tree(s, s->bytes, all, fits ? far : across_border(s, all, far), out);
}

/* Of the children that share out the ranks below rank 0, how many are on other nodes. */
static size_t far_children(const setting *s, size_t below, size_t children)
{
    if (s->crowd == 1 || s->cycle > below)
        return children;
    const size_t each = quotient(below, children), longer_ones = below - each * children;
    size_t far = 0;
    for (size_t next = 1; children && (s->cycle || next < s->crowd); children--) {
        far += s->cycle && next != quotient(next, s->cycle) * s->cycle;
        next += each + (children <= longer_ones);
    }
    return far + children;
}

/* A rank's first child is the next rank, so a node may have the parents of several levels. */
estimate kary_cost(const setting *s)
{
    route all = {0}, far = {0};
    size_t out = s->cycle ? 2 * s->crowd - 5 * s->crowd / (2 * s->cycle) : 0;
    for (size_t below = s->ranks - 1; below; below = divide_up(below, s->radix) - 1) {
        const size_t children = smaller(s->radix, below),
                     distant = far_children(s, below, children);
        if (s->cycle && all.depth < 2)
            out = larger(out, distant * sharing(s, below + 1));
        all = (route){all.depth + 1, all.turns + children, larger(all.load, children)};
        far = (route){far.depth + (distant > 0), far.turns + distant, larger(far.load, distant)};
    }
    if (!s->cycle && s->crowd > 1) {
        const bool fits = (s->radix == 2 && is_power_of_two((int)s->ranks)) || all.depth == 1;
        out = far.turns + !fits * (smaller(s->radix, s->crowd) + 1) / 3;
        far = fits ? far : across_border(s, all, far);
    }
    return down_tree(s, s->bytes, all, far, larger(out, far.load));
}

estimate chains_cost(const setting *s)
{
    const size_t width = smaller(s->fanout, s->ranks - 1), length = divide_up(s->ranks - 1, width);
    const size_t heads = s->is_regular ? larger(far_children(s, s->ranks - 1, width), 1) : width;
    size_t far = length;
    setting chain = *s;
    if (!s->cycle && s->crowd > 1) { /* a chain enters each node once, whatever their sizes */
        far = s->is_regular ? quotient(length, s->crowd) + (width > 1)
                            : smaller(length, s->nodes - 1);
        chain.is_regular = true;
    }
    return down_tree(&chain, s->bytes, (route){length, width + length - 1, width},
                     (route){far, heads + far - 1, heads},
                     heads + (s->cycle ? s->crowd - divide_up(s->crowd, length) : 0));
}

ALGORITHM(BCAST, chain, bcast_chain, chains_cost, 2, FANOUT(4), SEGMENT(0), DEVICE);
ALGORITHM(BCAST, pipeline, bcast_chain, chains_cost, 3, SEGMENT(0), DEVICE);
ALGORITHM(BCAST, binary, bcast_kary, kary_cost, 5, SEGMENT(0), DEVICE);
ALGORITHM(BCAST, binomial, bcast_knomial, knomial_cost, 6, SEGMENT(0), DEVICE);
ALGORITHM(BCAST, knomial, bcast_knomial, knomial_cost, 7, RADIX(4), SEGMENT(0), DEVICE);
