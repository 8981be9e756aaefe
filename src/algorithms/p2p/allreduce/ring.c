/* Each block goes round a ring once to be summed, and again to be shared: the fewest bytes at any
 * number of ranks (Patarasuk and Yuan), in 2 (p - 1) steps. */
#include "algorithms/parts.h"

static void sum_one_place(plan *p, const task *x, int turn)
{
    const int n = x->ranks, arriving = behind(x->rank, turn + 1, n);
    plan_combine(p, behind(x->rank, 1, n), block(&x->outs, arriving), block(&x->ins, arriving),
                 INCOMING_FIRST);
    plan_contribute(p, ahead(x->rank, 1, n),
                    block(turn == 1 ? &x->ins : &x->outs, behind(x->rank, turn, n)));
}

static void allreduce_ring(plan *p, const task *x)
{
    const size_t lap = (size_t)x->ranks - 1;
    size_t i;
    if (!lap && plan_round(p))
        plan_copy(p, x->out, x->in);
    if (!lap || !plan_rounds(p, slice_count(x) * 2 * lap, &i))
        return;
    task slice = slice_of(x, i / (2 * lap));
    slice.in = block(&slice.outs, x->rank);
    const int turn = (int)(i % lap) + 1;
    if (i / lap % 2 == 0)
        sum_one_place(p, &slice, turn);
    else
        spread_one_place(p, &slice, NOBODY, turn);
}

static estimate cost(const setting *s)
{
    return in_two_phases(s, ring_cost, ring_cost, 0);
}

ALGORITHM(ALLREDUCE, ring, allreduce_ring, cost, 4, SEGMENT(0), WHEN(commuting), DEVICE);
ALGORITHM(ALLREDUCE, segmented_ring, allreduce_ring, cost, 5, SEGMENT(MiB), WHEN(commuting));
