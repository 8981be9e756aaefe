/* The circulant reduce-scatter run backwards: each level multiplies the run of blocks that a rank
 * has by about the radix. With a high radix, short blocks reach all ranks in two or three steps. */
#include "plan/shapes/circulant.h"
#include "algorithms/parts.h"

static void lengthen_run(plan *p, const task *x, const circulant *c, int level)
{
    const int n = x->ranks;
    for (int peer = circulant_peers(c, level); peer > 0; peer--) {
        const chord h = circulant_chord(c, level, peer);
        const int source = ahead(x->rank, h.distance, n), target = behind(x->rank, h.distance, n);
        const arc theirs = block_arc(&x->outs, source, h.blocks, n);
        const arc mine = block_arc(&x->outs, x->rank, h.blocks, n);
        plan_recv(p, source, theirs.head);
        plan_recv(p, source, theirs.tail);
        plan_send(p, target, h.blocks == 1 ? x->in : mine.head);
        plan_send(p, target, mine.tail);
    }
}

static void allgather_circulant(plan *p, const task *x)
{
    const circulant c = circulant_of(x->ranks, x->radix);
    size_t i;
    if (!plan_rounds(p, larger((size_t)c.levels, 1), &i))
        return;
    if (c.levels)
        lengthen_run(p, x, &c, c.levels - 1 - (int)i);
    if (i == 0)
        plan_copy(p, block(&x->outs, x->rank), x->in);
}

estimate circulant_cost(const setting *s)
{
    estimate e = {.work = s->bytes * COPY_PER_BYTE,
                  .scratch = s->summing ? in_blocks(s, s->ranks) : 0};
    for (size_t run = s->ranks, skip; run > 1; run = skip) {
        skip = divide_up(run, s->radix);
        const size_t peers = quotient(run - 1, skip), bytes = in_blocks(s, run - skip);
        const size_t out = leaving(s, skip, peers);
        e = then(e, swap(s, peers, divide_up(bytes, peers), out));
        e.work += between_switches(s, bytes, run / 2);
        e.work += out && !s->summing ? excess_time(s, peers) : 0;
        e.work += skip > 1 && out >= s->crowd ? s->link.overhead : 0; /* a run that wraps around */
    }
    return e;
}

ALGORITHM(ALLGATHER, circulant, allgather_circulant, circulant_cost, 0, RADIX(2));
ALGORITHM(ALLGATHERV, circulant, allgather_circulant, circulant_cost, 0, RADIX(2));
