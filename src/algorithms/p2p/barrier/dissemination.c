/* Hensgen, Finkel and Manber's barrier: each step multiplies the ranks that one has heard of by the
 * radix. */
#include "algorithms/parts.h"

static void barrier_dissemination(plan *p, const task *x)
{
    if (!plan_round(p))
        return;
    for (int64_t heard = 1; heard < x->ranks; heard *= x->radix) {
        for (int64_t far = heard; far < heard * x->radix && far < x->ranks; far += heard) {
            plan_await(p, behind(x->rank, (int)far, x->ranks));
            plan_signal(p, ahead(x->rank, (int)far, x->ranks));
        }
        plan_fence(p);
    }
}

static estimate cost(const setting *s)
{
    estimate e = {0};
    for (size_t heard = 1; heard < s->ranks; heard *= s->radix) {
        const size_t peers = smaller(s->radix - 1, quotient(s->ranks - 1, heard));
        e = then(e, swap(s, peers, 0, leaving(s, heard, peers)));
    }
    return e;
}

ALGORITHM(BARRIER, dissemination, barrier_dissemination, cost, 4, RADIX(2));
