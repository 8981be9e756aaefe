/* The root sends to everyone itself. One step deep, but its link carries p - 1 copies. */
#include "algorithms/parts.h"

static void bcast_linear(plan *p, const task *x)
{
    if (x->rank != x->root) {
        if (plan_round(p))
            plan_recv(p, x->root, x->out);
        return;
    }
    for (batch b = plan_batch(p, 1, x->ranks); b.first < b.end; b.first++)
        plan_send(p, ahead(x->root, b.first, x->ranks), x->out);
}

estimate star_cost(const setting *s)
{
    const size_t all = s->ranks - 1, far = s->is_regular ? s->ranks - s->crowd : all;
    return down_tree(s, s->bytes, (route){1, all, all}, (route){1, far, far}, far);
}

ALGORITHM(BCAST, linear, bcast_linear, star_cost, 1, DEVICE);
