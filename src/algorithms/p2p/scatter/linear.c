/* The root sends every rank its block. Nothing is copied twice, and blocks may differ. */
#include "algorithms/parts.h"

static void scatter_linear(plan *p, const task *x)
{
    if (x->rank != x->root) {
        if (plan_round(p))
            plan_recv(p, x->root, x->out);
        return;
    }
    for (batch b = plan_batch(p, 1, x->ranks); b.first < b.end; b.first++) {
        const int peer = ahead(x->root, b.first, x->ranks);
        plan_send(p, peer, block(&x->ins, peer));
    }
    if (plan_round(p))
        plan_copy(p, x->out, block(&x->ins, x->rank));
}

ALGORITHM(SCATTER, linear, scatter_linear, star_cost, 1, DEVICE);
ALGORITHM(SCATTERV, linear, scatter_linear, star_cost, 0);
