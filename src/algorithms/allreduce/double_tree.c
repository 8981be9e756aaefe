/* Segments go up two binary trees in turn, and come down them while later ones still go up. Each
 * link carries the vector twice, as in a ring, but nearly all messages go to close ranks. */
#include "algorithms/parts.h"

/* A sum comes down this many rounds late for each level, so that those below need not wait for it
 * before they send their next segments up. */
enum { LAG_PER_LEVEL = 4 };

static void allreduce_double_tree(plan *p, const task *x)
{
    const double_tree t = double_tree_of(x->ranks, x->rank, 0);
    const size_t size = double_tree_segment(x, x->in), height = (size_t)t.height;
    const size_t pairs = divide_up(segment_count(x->in, size), 2);
    const size_t turn = height + 1 + smaller(pairs, LAG_PER_LEVEL * height);
    size_t i;
    if (!plan_rounds(p, turn + pairs + height, &i))
        return;
    for (size_t side = 0; side < 2; side++) {
        const branch *const b = &t.side[side];
        const size_t arriving = 2 * (i - (height - (size_t)b->depth)) + side;
        const span done = segment(b->children ? x->out : x->in, size, arriving - 2);
        climb_branch(p, b, segment(x->out, size, arriving), segment(x->in, size, arriving), done);
    }
    descend_double_tree(p, &t, x->out, size, i - turn);
}

/* The two ways overlap, but share the links. */
static estimate cost(const setting *s)
{
    const setting down = moving(s, s->bytes);
    return then(double_tree_cost(s), double_tree_cost(&down));
}

ALGORITHM(ALLREDUCE, double_tree, allreduce_double_tree, cost, 0, SEGMENT(32 * KiB),
          WHEN(commuting));
