/* Rabenseifner's reduce and allreduce: pairs split the vector in halves until each position has
 * summed one piece, and then retrace their steps. About two vectors move, in 2 log p steps.
 * Neighbours pair first, which keeps rank order. */
#include "algorithms/parts.h"

/* The piece of a vector that a position is left with after the exchanges up to `distance`. */
static span piece(span vector, size_t unit, int position, int distance)
{
    for (int bit = 1; bit <= distance; bit *= 2) {
        const blocks halves = split_evenly(vector, 2, unit);
        vector = block(&halves, (position & bit) != 0);
    }
    return vector;
}

static void halve(plan *p, const task *x, const fold *f, span sum)
{
    span mine = fold_in(p, x, f, sum);
    if (f->position == NOBODY)
        return;
    for (int distance = 1; distance < f->positions; distance *= 2) {
        const int other = f->position ^ distance, peer = rank_at_position(f, other);
        plan_combine(p, peer, piece(sum, x->unit, f->position, distance),
                     piece(mine, x->unit, f->position, distance),
                     other < f->position ? INCOMING_FIRST : OWN_FIRST);
        plan_contribute(p, peer, piece(mine, x->unit, other, distance));
        mine = sum;
    }
    plan_copy(p, sum, mine);
}

static void retrace(plan *p, const task *x, const fold *f, span sum, bool to_all)
{
    for (int distance = f->positions / 2; distance > 0 && f->position != NOBODY; distance /= 2) {
        const int other = f->position ^ distance, peer = rank_at_position(f, other);
        if (to_all || f->position < distance)
            plan_recv(p, peer, piece(sum, x->unit, other, distance));
        if (to_all || other < distance)
            plan_send(p, peer, piece(sum, x->unit, f->position, distance));
    }
}

static void reduce_rabenseifner(plan *p, const task *x)
{
    if (x->bytes < (size_t)x->ranks * x->unit) { /* some ranks would have no piece */
        tree wide;
        tree_knomial(&wide, x->ranks, x->rank, x->root, SHORT_RADIX);
        reduce_up(p, x, &wide);
        return;
    }
    group turned;
    const task part = enter_from_root(p, x, &turned);
    const fold f = fold_of(part.ranks, part.rank);
    const span sum = part.rank ? plan_scratch(p, f.position == NOBODY ? 0 : x->in.bytes) : x->out;
    if (plan_round(p)) {
        halve(p, &part, &f, sum);
        retrace(p, &part, &f, sum, false);
    }
    plan_leave(p);
}

static void allreduce_rabenseifner(plan *p, const task *x)
{
    if (!plan_round(p))
        return;
    const fold f = fold_of(x->ranks, x->rank);
    halve(p, x, &f, x->out);
    retrace(p, x, &f, x->out, true);
    if (f.partner != NOBODY)
        (f.position == NOBODY ? plan_recv : plan_send)(p, f.partner, x->out);
}

static estimate halving_cost(const setting *s)
{
    return folded_swaps(s, false);
}

static estimate cost(const setting *s)
{
    return in_two_phases(s, halving_cost, halving_cost, 0);
}

/* The size of an element is not known here. */
static estimate reduce_cost(const setting *s)
{
    return s->bytes < s->ranks * SHORTEST_SHARE
               ? short_cost(s)
               : in_two_phases(s, halving_cost, binomial_blocks_cost, 0);
}

ALGORITHM(REDUCE, rabenseifner, reduce_rabenseifner, reduce_cost, 7, WHEN(ordered));
ALGORITHM(ALLREDUCE, rabenseifner, allreduce_rabenseifner, cost, 6, DEVICE);
