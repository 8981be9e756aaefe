/* Hillis and Steele's scan: each step doubles the run of ranks that a partial result covers. */
#include "algorithms/parts.h"

/* Receives from `distance` below and sends as far above. Says whether anything comes. */
static bool shift(plan *p, const task *x, int distance, span mine, span theirs)
{
    if (distance <= x->rank)
        plan_recv(p, x->rank - distance, theirs);
    if (distance < x->ranks - x->rank)
        plan_send(p, x->rank + distance, mine);
    return distance <= x->rank;
}

static void scan_doubling(plan *p, const task *x)
{
    const span theirs = plan_scratch(p, x->rank ? x->in.bytes : 0);
    if (!plan_round(p))
        return;
    span mine = x->in;
    for (int distance = 1; distance < x->ranks; distance = doubled_within(distance, x->ranks))
        if (shift(p, x, distance, mine, theirs)) {
            plan_reduce(p, x->out, theirs, mine);
            mine = x->out;
        }
    plan_copy(p, x->out, mine);
}

static void exscan_doubling(plan *p, const task *x)
{
    const span theirs = plan_scratch(p, x->rank ? x->in.bytes : 0);
    const span inclusive = plan_scratch(p, theirs.bytes);
    if (!plan_round(p))
        return;
    span mine = x->in;
    for (int distance = 1; distance < x->ranks; distance = doubled_within(distance, x->ranks)) {
        if (!shift(p, x, distance, mine, theirs))
            continue;
        if (doubled_within(distance, x->ranks) < x->ranks - x->rank) { /* it is sent again */
            plan_reduce(p, inclusive, theirs, mine);
            mine = inclusive;
        }
        if (distance == 1)
            plan_copy(p, x->out, theirs);
        else
            plan_reduce(p, x->out, theirs, x->out);
    }
}

/* Nothing wraps around, so the last step has only a few messages. */
static estimate cost(const setting *s)
{
    estimate e = {.scratch = s->bytes};
    for (size_t distance = 1; distance < s->ranks; distance *= 2) {
        estimate level =
            swap(s, 1, s->bytes, smaller(leaving(s, distance, 1), s->ranks - distance));
        level.effort = level.effort / s->ranks * (s->ranks - distance);
        e = then(e, level);
    }
    return e;
}

ALGORITHM(SCAN, recursive_doubling, scan_doubling, cost, 2);
ALGORITHM(EXSCAN, recursive_doubling, exscan_doubling, cost, 2);
