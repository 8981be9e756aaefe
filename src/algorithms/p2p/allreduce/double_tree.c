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

/* The two ways overlap, but share the links, unless there are only two ranks. */
static estimate cost(const setting *s)
{
    const estimate up = double_tree_cost(s);
    estimate e = then(up, part_cost(s, double_tree_cost, s->ranks, s->bytes, false));
    if (s->ranks == 2) {
        e.work -= up.work / 2;
        e.lead += s->segment && s->bytes > 2 * s->segment ? 0 : up.work / 2;
    }
    if (s->ranks > 64 && s->crowd == 1) /* in deep trees they hold each other up */
        e.work += e.work / 4;
    e.period = total(e) / 8 * smaller(levels_to(s->ranks, 2) + 1, 6);
    return e;
}

ALGORITHM(ALLREDUCE, double_tree, allreduce_double_tree, cost, 0, SEGMENT(32 * KiB),
          WHEN(commuting));
