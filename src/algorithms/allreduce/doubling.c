/* Pairs exchange whole vectors at doubling distances: the fewest steps, for short vectors. Both
 * sides put the lower ranks on the left, so both get the same bits. */
#include "algorithms/parts.h"

span fold_in(plan *p, const task *x, const fold *f, span sum)
{
    if (f->partner == NOBODY)
        return x->in;
    if (f->seat == NOBODY)
        plan_contribute(p, f->partner, x->in);
    else
        plan_combine(p, f->partner, sum, x->in, OWN_FIRST);
    return sum;
}

static void allreduce_doubling(plan *p, const task *x)
{
    /* A combine would overwrite what is being sent, so both sides would wait for the other. */
    const span theirs = plan_scratch(p, x->out.bytes);
    if (!plan_round(p))
        return;
    const fold f = fold_of(x->ranks, x->rank);
    span mine = fold_in(p, x, &f, x->out);
    if (f.seat == NOBODY) {
        plan_recv(p, f.partner, x->out);
        return;
    }
    for (int distance = 1; distance < f.seats; distance *= 2) {
        const int peer = rank_in_seat(&f, f.seat ^ distance);
        plan_recv(p, peer, theirs);
        plan_send(p, peer, mine);
        plan_reduce(p, x->out, peer < x->rank ? theirs : mine, peer < x->rank ? mine : theirs);
        mine = x->out;
    }
    plan_copy(p, x->out, mine);
    if (f.partner != NOBODY)
        plan_send(p, f.partner, x->out);
}

estimate doubling_cost(const setting *s)
{
    const fold f = fold_of((int)s->ranks, 0);
    const size_t steps = levels_to((size_t)f.seats, 2) + (f.pairs ? 2 : 0);
    return (estimate){0, steps * swap(s, 1, s->bytes, s->crowd), s->bytes, steps};
}

ALGORITHM(ALLREDUCE, recursive_doubling, allreduce_doubling, doubling_cost, 3);
