/* Träff's allreduce: the circulant reduce-scatter and allgather. It moves as few bytes as the ring,
 * in 2 log p steps, and is no slower where the ranks are not a power of two. */
#include "plan/shapes/circulant.h"
#include "algorithms/parts.h"

static void allreduce_circulant(plan *p, const task *x)
{
    const size_t rounds = 2 * larger((size_t)circulant_of(x->ranks, x->radix).levels, 1);
    repetition r;
    if (!plan_repeat(p, slice_count(x), rounds, &r))
        return;
    task slice = slice_of(x, r.turn);
    sum_by_circulant(p, &slice, &slice.outs);
    slice.in = block(&slice.outs, x->rank);
    ALLGATHER_circulant.build(p, &slice);
    plan_end_repeat(p, &r);
}

static estimate cost(const setting *s)
{
    return in_two_phases(s, circulant_cost, circulant_cost, 0);
}

ALGORITHM(ALLREDUCE, circulant, allreduce_circulant, cost, 0, RADIX(2), SEGMENT(0),
          WHEN(commuting));
