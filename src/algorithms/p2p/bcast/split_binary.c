/* Half of the message goes down each side of a binary tree, and twins then swap halves. An inner
 * rank sends one and a half messages, where the plain binary tree has it send two. */
#include "algorithms/parts.h"

static void feed_sides(plan *p, const task *x, const tree *top, const span half[2])
{
    size_t i;
    if (plan_rounds(p, segment_count(half[0], x->segment), &i))
        for (int side = 0; side < 2; side++)
            plan_send(p, top->child[side].rank, segment(half[side], x->segment, i));
}

/* The right side may have one rank more. Its last has no twin, and the root stands in. */
static void swap_halves(plan *p, const task *x, int left_ranks, const span half[2])
{
    size_t i;
    if (!plan_rounds(p, segment_count(half[0], x->segment), &i))
        return;
    const span first = segment(half[0], x->segment, i), second = segment(half[1], x->segment, i);
    const int twinless = 2 * left_ranks + 1;
    if (x->rank == 0) {
        if (twinless < x->ranks)
            plan_send(p, twinless, first);
    } else if (x->rank == twinless) {
        plan_recv(p, 0, first);
    } else {
        const bool left = x->rank <= left_ranks;
        const int twin = left ? x->rank + left_ranks : x->rank - left_ranks;
        plan_recv(p, twin, left ? second : first);
        plan_send(p, twin, left ? first : second);
    }
}

static void bcast_split_binary(plan *p, const task *x)
{
    const blocks halves = split_evenly(x->out, 2, 1);
    const span half[2] = {block(&halves, 0), block(&halves, 1)};
    if (x->ranks < 3 || half[1].bytes < larger(x->segment, SHORTEST_SHARE)) {
        BCAST_pipeline.build(p, x);
        return;
    }
    group turned;
    const task part = enter_from_root(p, x, &turned);
    tree t;
    tree_kary(&t, part.ranks, 0, 0, 2);
    const int left_ranks = t.child[0].size;
    if (part.rank == 0) {
        feed_sides(p, &part, &t, half);
    } else {
        tree_kary(&t, part.ranks, part.rank, 0, 2);
        bcast_down(p, &t, half[part.rank > left_ranks], part.segment);
    }
    swap_halves(p, &part, left_ranks, half);
    plan_leave(p);
}

static estimate cost(const setting *s)
{
    const size_t half = s->bytes / 2, count = piece_count(half, s->segment);
    if (s->ranks < 3 || half < larger(s->segment, SHORTEST_SHARE))
        return chains_cost(s);
    const size_t apart = (s->ranks - 1) / 2;
    const estimate twins = swap(s, 1, divide_up(half, count),
                                s->cycle && !far_peers(s, apart, 1) ? 0 : leaving(s, apart, 1));
    return then(part_cost(s, kary_cost, s->ranks, half, false),
                (estimate){twins.lead, count * twins.work,
                           .effort = count * (twins.effort - twins.effort / s->ranks)});
}

ALGORITHM(BCAST, split_binary, bcast_split_binary, cost, 4, SEGMENT(0));
