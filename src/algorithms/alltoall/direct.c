/* Every block goes straight to its owner. The three differ in how many are in flight. */
#include "algorithms/parts.h"

static void take(plan *p, const task *x, int peer)
{
    plan_recv(p, peer, block(&x->outs, peer));
}

static void give(plan *p, const task *x, int peer)
{
    plan_send(p, peer, block(&x->ins, peer));
}

static void keep_own(plan *p, const task *x)
{
    if (plan_round(p))
        plan_copy(p, block(&x->outs, x->rank), block(&x->ins, x->rank));
}

/* Sends go to peers in the opposite order from receives, so that they match early. */
void alltoall_linear(plan *p, const task *x)
{
    const batch b = plan_batch(p, 1, x->ranks);
    for (int distance = b.first; distance < b.end; distance++)
        take(p, x, ahead(x->rank, distance, x->ranks));
    for (int distance = b.first; distance < b.end; distance++)
        give(p, x, behind(x->rank, distance, x->ranks));
    keep_own(p, x);
}

void alltoall_linear_sync(plan *p, const task *x)
{
    for (batch b = plan_batch(p, 1, x->ranks); b.first < b.end; b.first++) {
        size_t before = p->end;
        take(p, x, ahead(x->rank, b.first, x->ranks));
        plan_throttle(p, before, (size_t)x->window);
        before = p->end;
        give(p, x, behind(x->rank, b.first, x->ranks));
        plan_throttle(p, before, (size_t)x->window);
    }
    keep_own(p, x);
}

void alltoall_pairwise(plan *p, const task *x)
{
    size_t i;
    if (plan_rounds(p, (size_t)x->ranks - 1, &i)) {
        if (i > 0)
            plan_fence(p);
        take(p, x, behind(x->rank, (int)i + 1, x->ranks));
        give(p, x, ahead(x->rank, (int)i + 1, x->ranks));
    }
    keep_own(p, x);
}
