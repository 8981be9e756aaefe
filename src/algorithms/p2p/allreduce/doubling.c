/* Pairs exchange whole vectors at doubling distances: the fewest steps, for short vectors. Both
 * sides put the lower ranks on the left, so both get the same bits. */
#include "algorithms/parts.h"

span fold_in(plan *p, const task *x, const fold *f, span sum)
{
    if (f->partner == NOBODY)
        return x->in;
    if (f->position == NOBODY)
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
    if (f.position == NOBODY) {
        plan_recv(p, f.partner, x->out);
        return;
    }
    for (int distance = 1; distance < f.positions; distance *= 2) {
        const int peer = rank_at_position(&f, f.position ^ distance);
        plan_recv(p, peer, theirs);
        plan_send(p, peer, mine);
        plan_reduce(p, x->out, peer < x->rank ? theirs : mine, peer < x->rank ? mine : theirs);
        mine = x->out;
    }
    plan_copy(p, x->out, mine);
    if (f.partner != NOBODY)
        plan_send(p, f.partner, x->out);
}

estimate fold_cost(const setting *s, size_t bytes)
{
    const size_t pairs = (size_t)fold_of((int)s->ranks, 0).pairs;
    const size_t out = s->cycle ? divide_up(pairs * s->crowd, s->ranks) : s->crowd % 2;
    return pairs ? one_message(s, bytes, out) : (estimate){0};
}

static estimate cost(const setting *s)
{
    estimate e = repeated(2, fold_cost(s, s->bytes));
    e.scratch = s->bytes;
    for (size_t distance = 1; 2 * distance <= s->ranks; distance *= 2)
        e = then(e, swap(s, 1, s->bytes, leaving_in_pairs(s, distance)));
    return e;
}

ALGORITHM(ALLREDUCE, recursive_doubling, allreduce_doubling, cost, 3);
