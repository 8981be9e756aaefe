/* Hensgen, Finkel and Manber's barrier: each step doubles the ranks that one has heard of. */
#include "algorithms/parts.h"

void barrier_dissemination(plan *p, const task *x)
{
    if (!plan_round(p))
        return;
    for (int distance = 1; distance < x->ranks; distance = doubled_within(distance, x->ranks)) {
        plan_await(p, behind(x->rank, distance, x->ranks));
        plan_signal(p, ahead(x->rank, distance, x->ranks));
        plan_fence(p);
    }
}
