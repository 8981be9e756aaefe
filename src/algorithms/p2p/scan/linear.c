/* Prefixes pass along the ranks. Each sends one vector, and segments make a pipeline of it. */
#include "algorithms/parts.h"

static void scan_linear(plan *p, const task *x)
{
    size_t i;
    if (!plan_rounds(p, segment_count(x->in, x->segment) + 1, &i))
        return;
    const span own = segment(x->in, x->segment, i), prefix = segment(x->out, x->segment, i);
    if (x->rank > 0)
        plan_combine(p, x->rank - 1, prefix, own, INCOMING_FIRST);
    if (x->rank == 0 && x->ranks > 1)
        plan_contribute(p, 1, own);
    else if (x->rank + 1 < x->ranks)
        plan_contribute(p, x->rank + 1, segment(x->out, x->segment, i - 1));
    if (x->rank == 0)
        plan_copy(p, prefix, own);
}

static void exscan_between(plan *p, const task *x)
{
    const bool in_place = spans_equal(x->in, x->out);
    const span sums = claim_slots(p, x->in, x->segment);
    const span arrivals = in_place ? claim_slots(p, x->in, x->segment) : (span){0};
    size_t i;
    if (!plan_rounds(p, segment_count(x->in, x->segment) + 1, &i))
        return;
    const span result = segment(x->out, x->segment, i);
    const span prefix = in_place ? slot(arrivals, x->in, x->segment, i) : result;
    plan_recv(p, x->rank - 1, prefix);
    plan_send(p, x->rank + 1, slot(sums, x->in, x->segment, i - 1));
    plan_reduce(p, slot(sums, x->in, x->segment, i), prefix, segment(x->in, x->segment, i));
    plan_copy(p, result, prefix);
}

static void exscan_linear(plan *p, const task *x)
{
    size_t i;
    if (x->rank > 0 && x->rank < x->ranks - 1)
        exscan_between(p, x);
    else if (x->ranks == 1 || !plan_rounds(p, segment_count(x->in, x->segment), &i))
        return;
    else if (x->rank == 0)
        plan_send(p, 1, segment(x->in, x->segment, i));
    else
        plan_recv(p, x->rank - 1, segment(x->out, x->segment, i));
}

ALGORITHM(SCAN, linear, scan_linear, chains_cost, 1, SEGMENT(0));
ALGORITHM(EXSCAN, linear, exscan_linear, chains_cost, 1, SEGMENT(0));
