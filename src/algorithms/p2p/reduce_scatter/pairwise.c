/* Each block goes straight to its owner: the fewest bytes and little scratch, in p - 1 steps.
 * Blocks arrive from the ranks below in falling order, and then likewise from those above. Where
 * order matters, those above are summed apart and joined at the end. */
#include "algorithms/parts.h"

static void reduce_scatter_pairwise(plan *p, const task *x)
{
    const int n = x->ranks;
    const bool in_place = x->in.area == x->out.area, apart = !x->commutes && x->rank < n - 1;
    const span own = block(&x->ins, x->rank);
    const span sum = in_place ? plan_scratch(p, own.bytes) : x->out;
    const span above = plan_scratch(p, apart ? own.bytes : 0);
    size_t i;
    if (plan_rounds(p, (size_t)n - 1, &i)) {
        const int distance = (int)i + 1;
        const int source = behind(x->rank, distance, n), target = ahead(x->rank, distance, n);
        if (!apart || source < x->rank)
            plan_combine(p, source, sum, i ? sum : own, INCOMING_FIRST);
        else if (source == n - 1)
            plan_recv(p, source, above);
        else
            plan_combine(p, source, above, above, INCOMING_FIRST);
        const bool starts_sum = !x->commutes && x->rank == n - 1;
        (starts_sum ? plan_send : plan_contribute)(p, target, block(&x->ins, target));
    }
    if (!plan_round(p))
        return;
    if (apart)
        plan_reduce(p, x->out, x->rank ? sum : own, above);
    else
        plan_copy(p, x->out, n > 1 ? sum : own);
}

static estimate cost(const setting *s)
{
    return all_pairs(s, ROUNDS_HELD);
}

ALGORITHM(REDUCE_SCATTER, pairwise, reduce_scatter_pairwise, cost, 0);
ALGORITHM(REDUCE_SCATTER_BLOCK, pairwise, reduce_scatter_pairwise, cost, 0);
