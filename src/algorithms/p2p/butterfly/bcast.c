/* The butterfly's reduce backwards: the shares are dealt out, and all ranks then collect them. */
#include "algorithms/p2p/butterfly/groups.h"

static void deal_from(plan *p, const task *x, int distance, span all)
{
    if (distance == x->ranks)
        return;
    const level l = level_at(x, distance, all);
    if (plan_round(p) && x->rank < distance * l.size) {
        if (l.digit)
            plan_recv(p, member(x, &l, 0), block(&l.shares, l.digit));
        for (int digit = 1; !l.digit && digit < l.size; digit++)
            plan_send(p, member(x, &l, digit), block(&l.shares, digit));
    }
    deal_from(p, x, distance * l.size, block(&l.shares, l.digit));
    if (plan_round(p))
        collect_shares(p, x, &l, ALL_BUT_HEADS);
}

static void bcast_butterfly(plan *p, const task *x)
{
    group turned;
    const task part = enter_from_root(p, x, &turned);
    deal_from(p, &part, 1, x->out);
    plan_leave(p);
}

ALGORITHM(BCAST, butterfly, bcast_butterfly, butterfly_rooted_cost, 0, RADIX(8), WHEN(smooth));
