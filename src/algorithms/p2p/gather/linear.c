/* Every rank sends its block to the root. Nothing is copied twice, and blocks may differ. */
#include "algorithms/parts.h"

static void gather_directly(plan *p, const task *x, bool when_ready)
{
    if (x->rank != x->root) {
        if (!plan_round(p))
            return;
        if (when_ready && x->in.bytes) {
            plan_await(p, x->root);
            plan_fence(p);
        }
        plan_send(p, x->root, x->in);
        return;
    }
    for (batch b = plan_batch(p, 1, x->ranks); b.first < b.end; b.first++) {
        const int peer = ahead(x->root, b.first, x->ranks);
        plan_recv(p, peer, block(&x->outs, peer));
        if (when_ready && block(&x->outs, peer).bytes)
            plan_signal(p, peer);
    }
    if (plan_round(p))
        plan_copy(p, block(&x->outs, x->rank), x->in);
}

static void gather_linear(plan *p, const task *x)
{
    gather_directly(p, x, false);
}

/* The root signals each rank as it posts the receive, so early blocks do not pile up there. */
static void gather_linear_sync(plan *p, const task *x)
{
    gather_directly(p, x, true);
}

static estimate when_ready_cost(const setting *s)
{
    return then(part_cost(s, star_cost, s->ranks, 0, false), star_cost(s));
}

ALGORITHM(GATHER, linear, gather_linear, star_cost, 1, DEVICE);
ALGORITHM(GATHER, linear_sync, gather_linear_sync, when_ready_cost, 3);
ALGORITHM(GATHERV, linear, gather_linear, star_cost, 0);
ALGORITHM(GATHERV, linear_sync, gather_linear_sync, when_ready_cost, 0);
