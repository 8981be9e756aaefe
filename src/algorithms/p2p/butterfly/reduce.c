/* Rabenseifner's reduce and allreduce with a radix. The order is that of the ranks. */
#include "algorithms/p2p/butterfly/groups.h"

static void share_out(plan *p, const task *x, const level *l, span held)
{
    const blocks mine = blocks_in(held, l->shares);
    const span sum = block(&l->shares, l->digit);
    for (int i = 1; i < l->size; i++) {
        const bool is_lower = i <= l->digit;
        plan_combine(p, member(x, l, is_lower ? l->digit - i : i), sum,
                     i == 1 ? block(&mine, l->digit) : sum, is_lower ? INCOMING_FIRST : OWN_FIRST);
    }
    for (int i = 1; i < l->size; i++) {
        const int other = ahead(l->digit, i, l->size);
        plan_contribute(p, member(x, l, other), block(&mine, other));
    }
}

static void sum_from(plan *p, const task *x, int distance, span held, span sum, collectors who)
{
    if (distance == x->ranks) {
        if (plan_round(p))
            plan_copy(p, sum, held);
        return;
    }
    const level l = level_at(x, distance, sum);
    const span share = block(&l.shares, l.digit);
    if (plan_round(p))
        share_out(p, x, &l, held);
    sum_from(p, x, distance * l.size, share, share, who);
    if (plan_round(p))
        collect_shares(p, x, &l, who);
}

static void allreduce_butterfly(plan *p, const task *x)
{
    sum_from(p, x, 1, x->in, x->out, ALL);
}

static void reduce_butterfly(plan *p, const task *x)
{
    group turned;
    const task part = enter_from_root(p, x, &turned);
    sum_from(p, &part, 1, x->in, part.rank ? plan_scratch(p, x->in.bytes) : x->out, HEADS);
    plan_leave(p);
}

static bool suits_reduce(const problem *x)
{
    return when_smooth.holds(x) && when_ordered.holds(x);
}

static const condition when_smooth_and_ordered = {
    "as for the allreduce, and the operation commutes or the root is 0", suits_reduce};

ALGORITHM(REDUCE, butterfly, reduce_butterfly, butterfly_rooted_cost, 0, RADIX(8),
          WHEN(smooth_and_ordered));
ALGORITHM(ALLREDUCE, butterfly, allreduce_butterfly, butterfly_allreduce_cost, 0, RADIX(8),
          WHEN(smooth));
