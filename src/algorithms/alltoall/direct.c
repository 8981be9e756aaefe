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

/* The runner keeps to the window, since a plan cannot wait for whichever message ends first. No
 * window deadlocks: the nearest distance that is unfinished anywhere is under way at both ends. */
void alltoall_linear_sync(plan *p, const task *x)
{
    alltoall_linear(p, x);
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
