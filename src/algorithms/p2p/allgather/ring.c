/* Blocks go round a ring: p - 1 steps, but only between neighbours, and no link idles. */
#include "algorithms/parts.h"

void spread_one_place(plan *p, const task *x, int sated, int turn)
{
    const int n = x->ranks, next = ahead(x->rank, 1, n);
    if (x->rank != sated)
        plan_recv(p, behind(x->rank, 1, n), block(&x->outs, behind(x->rank, turn, n)));
    if (next != sated)
        plan_send(p, next, turn == 1 ? x->in : block(&x->outs, behind(x->rank, turn - 1, n)));
}

static void allgather_ring(plan *p, const task *x)
{
    size_t i;
    if (!plan_rounds(p, larger((size_t)x->ranks - 1, 1), &i))
        return;
    if (x->ranks > 1)
        spread_one_place(p, x, NOBODY, (int)i + 1);
    if (i == 0)
        plan_copy(p, block(&x->outs, x->rank), x->in);
}

estimate ring_cost(const setting *s)
{
    estimate turn = swap(s, 1, s->bytes + (s->odd > 0), leaving(s, 1, 1));
    if (s->bytes >= SHORTEST_SHARE) /* a node's last rank sends every block on */
        turn.work = longer(turn.work, s->link.overhead);
    estimate e = repeated(s->ranks - 1, turn);
    e.period = total(e) - total(turn) + turn.period;
    return e;
}

/* The longest block passes each link once, so in slices its hops overlap. */
static estimate uneven_cost(const setting *s)
{
    estimate e = ring_cost(s);
    const duration hop = s->excess ? total(one_message(s, s->bytes + s->excess, 1)) : 0;
    const size_t hops = s->cycle ? s->ranks - 1 : larger(divide_up(s->ranks, s->crowd) - 1, 1);
    e.work += excess_time(s, 1) / larger(s->ranks - 1, 1);
    e.lead = longer(total(e), hops * hop) - e.work;
    return e;
}

ALGORITHM(ALLGATHER, ring, allgather_ring, ring_cost, 4);
ALGORITHM(ALLGATHERV, ring, allgather_ring, uneven_cost, 3);
