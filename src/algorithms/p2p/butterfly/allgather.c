/* The second half of the butterfly's allreduce. The farthest ranks come first, with the least data.
 */
#include "algorithms/p2p/butterfly/groups.h"

/* Where a rank's block comes to lie: at its digits reversed. */
static size_t place_of(const task *x, int rank)
{
    size_t place = 0;
    for (size_t rest = (size_t)x->ranks, size; rest > 1; rest /= size, rank /= (int)size) {
        size = group_size(rest, (size_t)x->radix);
        place = place * size + (size_t)rank % size;
    }
    return place;
}

static void spread_from(plan *p, const task *x, int distance, span all)
{
    if (distance == x->ranks) {
        if (plan_round(p))
            plan_copy(p, all, x->in);
        return;
    }
    const level l = level_at(x, distance, all);
    spread_from(p, x, distance * l.size, block(&l.shares, l.digit));
    if (plan_round(p))
        collect_shares(p, x, &l, ALL);
}

static void allgather_butterfly(plan *p, const task *x)
{
    const blocks all = equal_blocks(plan_scratch(p, x->outs.whole.bytes), x->bytes);
    spread_from(p, x, 1, all.whole);
    for (batch b = plan_batch(p, 0, x->ranks); b.first < b.end; b.first++)
        plan_copy(p, block(&x->outs, b.first), block(&all, (int)place_of(x, b.first)));
}

static estimate allgather_cost(const setting *s)
{
    const size_t all = s->ranks * s->bytes;
    return then(butterfly_swaps_cost(s),
                (estimate){.work = s->ranks * STEP_TIME + all * COPY_PER_BYTE, .scratch = all});
}

ALGORITHM(ALLGATHER, butterfly, allgather_butterfly, allgather_cost, 0, RADIX(8), WHEN(smooth));
