/* Recursive doubling for any radix and any number of ranks, for short blocks. Near ranks come
 * first, so that what a rank has is always a run of blocks. */
#include "algorithms/parts.h"
#include "plan/shapes/runs.h"

static span blocks_of(const task *x, rank_run r)
{
    return block_range(&x->outs, r.first, r.count);
}

static void allgather_exchange(plan *p, const task *x)
{
    const nested_runs all = nest_runs(x->ranks, x->rank, x->radix);
    size_t i;
    if (plan_round(p))
        plan_copy(p, block(&x->outs, x->rank), x->in);
    if (!plan_rounds(p, all.depth, &i))
        return;
    const rank_run whole = all.runs[all.depth - 1 - i], mine = all.runs[all.depth - i];
    for (int distance = 1; distance < parts_of(whole, x->radix); distance++) {
        const run_peers with = peers_at(whole, x->rank, x->radix, distance);
        plan_recv(p, with.source, blocks_of(x, run_part(whole, x->radix, with.sources_part)));
        for (int t = 0; t < with.target_count; t++)
            plan_send(p, with.targets[t], blocks_of(x, mine));
    }
}

static estimate cost(const setting *s)
{
    return exchange_levels(s, true);
}

ALGORITHM(ALLGATHER, exchange, allgather_exchange, cost, 0, RADIX(4));
ALGORITHM(ALLGATHERV, exchange, allgather_exchange, cost, 0, RADIX(4));
