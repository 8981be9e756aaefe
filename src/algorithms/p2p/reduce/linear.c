/* The root combines everyone's vector itself. It works outwards from its own, first down and then
 * up, which keeps rank order with no scratch, even in place. */
#include "algorithms/parts.h"

static void reduce_linear(plan *p, const task *x)
{
    if (x->rank != x->root) {
        if (plan_round(p))
            plan_contribute(p, x->root, x->in);
        return;
    }
    if (x->ranks == 1 && plan_round(p))
        plan_copy(p, x->out, x->in);
    for (batch b = plan_batch(p, 1, x->ranks); b.first < b.end; b.first++) {
        const span so_far = b.first == 1 ? x->in : x->out;
        if (b.first <= x->root)
            plan_combine(p, x->root - b.first, x->out, so_far, INCOMING_FIRST);
        else
            plan_combine(p, b.first, x->out, so_far, OWN_FIRST);
    }
}

ALGORITHM(REDUCE, linear, reduce_linear, star_cost, 1, DEVICE);
