/* Allgathers in log p steps, each of which doubles the blocks that a rank has. The first sends
 * straight from the input, so that the copy of a rank's own block overlaps it. */
#include "algorithms/parts.h"

/* Bruck's, for any number of ranks. Blocks go straight to their places, so a run that wraps around
 * the buffer's end takes two messages, but no rotation and no scratch are needed. */
void spread_by_bruck(plan *p, const task *x, int sated)
{
    const int n = x->ranks;
    for (int have = 1; have < n; have = doubled_within(have, n)) {
        const int count = have < n - have ? have : n - have;
        const int source = ahead(x->rank, have, n), target = behind(x->rank, have, n);
        const arc theirs = block_arc(&x->outs, source, count, n);
        const arc mine = block_arc(&x->outs, x->rank, count, n);
        if (x->rank != sated) {
            plan_recv(p, source, theirs.head);
            plan_recv(p, source, theirs.tail);
        }
        if (target != sated) {
            plan_send(p, target, have == 1 ? x->in : mine.head);
            plan_send(p, target, mine.tail);
        }
        if (have == 1)
            plan_copy(p, mine.head, x->in);
    }
}

/* Pairs exchange, so the ranks must be a power of two. */
void spread_by_doubling(plan *p, const task *x, int sated)
{
    for (int have = 1; have < x->ranks; have *= 2) {
        const int peer = x->rank ^ have;
        const span mine = block_range(&x->outs, x->rank - x->rank % have, have);
        if (x->rank != sated)
            plan_recv(p, peer, block_range(&x->outs, peer - peer % have, have));
        if (peer != sated)
            plan_send(p, peer, have == 1 ? x->in : mine);
        if (have == 1)
            plan_copy(p, mine, x->in);
    }
}

static void allgather_bruck(plan *p, const task *x)
{
    if (x->ranks == 1)
        ALLGATHER_ring.build(p, x);
    else if (plan_round(p))
        spread_by_bruck(p, x, NOBODY);
}

static void allgather_doubling(plan *p, const task *x)
{
    if (x->ranks == 1)
        ALLGATHER_ring.build(p, x);
    else if (plan_round(p))
        spread_by_doubling(p, x, NOBODY);
}

estimate bruck_cost(const setting *s)
{
    estimate e = {.work = s->bytes * COPY_PER_BYTE};
    for (size_t have = 1; have < s->ranks; have *= 2) {
        const size_t bytes = in_blocks(s, smaller(have, s->ranks - have));
        e = then(e, swap(s, 1, bytes, leaving(s, have, 1)));
        e.work += between_switches(s, bytes, have);
        e.work += excess_time(s, 1);
        e.work += have > 1 && have >= s->crowd ? s->link.overhead : 0; /* a run that wraps around */
    }
    return e;
}

static estimate uneven_cost(const setting *s)
{
    return then(butterfly_cost(s), (estimate){.work = excess_time(s, levels_to(s->ranks, 2))});
}

static bool has_power_of_two(const problem *x)
{
    return is_power_of_two(x->ranks);
}

static const condition when_power_of_two = {"the ranks are a power of two", has_power_of_two};

ALGORITHM(ALLGATHER, bruck, allgather_bruck, bruck_cost, 2);
ALGORITHM(ALLGATHER, recursive_doubling, allgather_doubling, butterfly_cost, 3, WHEN(power_of_two));
ALGORITHM(ALLGATHERV, bruck, allgather_bruck, bruck_cost, 2);
ALGORITHM(ALLGATHERV, recursive_doubling, allgather_doubling, uneven_cost, 0, WHEN(power_of_two));
