/* Collectives between two groups in which every block goes straight to its owner. */
#include "algorithms/parts.h"

typedef void transfer(plan *p, int peer, span data);

static void with_root(plan *p, const task *x, transfer *by_root, const blocks *all,
                      transfer *by_others, span own)
{
    if (x->root == ROOT_IS_ME)
        for (batch b = plan_batch(p, 0, x->remote_ranks); b.first < b.end; b.first++)
            by_root(p, x->ranks + b.first, block(all, b.first));
    else if (x->root >= 0 && plan_round(p))
        by_others(p, x->ranks + x->root, own);
}

static void inter_gatherv(plan *p, const task *x)
{
    with_root(p, x, plan_recv, &x->outs, plan_send, x->in);
}

static void inter_scatterv(plan *p, const task *x)
{
    with_root(p, x, plan_send, &x->ins, plan_recv, x->out);
}

/* In turn s, the ranks whose numbers add up to s, modulo the larger group's size, exchange. */
static void inter_alltoall(plan *p, const task *x)
{
    const int turns = x->ranks > x->remote_ranks ? x->ranks : x->remote_ranks;
    for (batch b = plan_batch(p, 0, turns); b.first < b.end; b.first++) {
        const int peer = behind(b.first, x->rank, turns);
        if (peer < x->remote_ranks) {
            plan_recv(p, x->ranks + peer, block(&x->outs, peer));
            plan_send(p, x->ranks + peer, block(&x->ins, peer));
        }
    }
}

static estimate rooted_cost(const setting *s)
{
    return part_cost(s, star_cost, s->ranks + 1, s->bytes, false);
}

static estimate alltoall_cost(const setting *s)
{
    return part_cost(s, all_at_once_cost, larger(s->ranks, s->remote_ranks) + 1, s->bytes, false);
}

ALGORITHM(GATHERV, inter, inter_gatherv, rooted_cost, 0, INTER);
ALGORITHM(SCATTERV, inter, inter_scatterv, rooted_cost, 0, INTER);
ALGORITHM(ALLTOALL, inter, inter_alltoall, alltoall_cost, 0, INTER);
ALGORITHM(ALLTOALLV, inter, inter_alltoall, alltoall_cost, 0, INTER);
ALGORITHM(ALLTOALLW, inter, inter_alltoall, alltoall_cost, 0, INTER);
