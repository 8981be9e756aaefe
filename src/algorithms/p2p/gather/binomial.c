/* Gather up a binomial tree: log p steps, but an inner rank holds its whole subtree's blocks. */
#include "algorithms/parts.h"

static void at_root(plan *p, const task *x, const tree *t)
{
    const wrapped_subtree wrapped = claim_wrapped_subtree(p, t, &x->outs, x->ranks);
    if (!plan_round(p))
        return;
    for (int c = 0; c < t->children; c++) {
        const arc a = block_arc(&x->outs, t->child[c].rank, t->child[c].size, x->ranks);
        plan_recv(p, t->child[c].rank, a.tail.bytes ? wrapped.joined : a.head);
    }
    plan_copy(p, block(&x->outs, x->rank), x->in);
    plan_copy(p, wrapped.blocks.head, wrapped.head);
    plan_copy(p, wrapped.blocks.tail, wrapped.tail);
}

static void below_root(plan *p, const task *x, const tree *t)
{
    const span all =
        t->children ? plan_scratch(p, subtree_bytes(x, &x->outs, x->rank, t->size)) : x->in;
    if (!plan_round(p))
        return;
    plan_copy(p, subspan(all, 0, x->in.bytes), x->in);
    size_t next = x->in.bytes;
    for (int c = 0; c < t->children; c++) {
        const size_t bytes = subtree_bytes(x, &x->outs, t->child[c].rank, t->child[c].size);
        plan_recv(p, t->child[c].rank, subspan(all, next, bytes));
        next += bytes;
    }
    plan_send(p, t->parent, all);
}

static void gather_binomial(plan *p, const task *x)
{
    tree t;
    tree_knomial(&t, x->ranks, x->rank, x->root, 2);
    (t.parent == NOBODY ? at_root : below_root)(p, x, &t);
}

estimate binomial_blocks_cost(const setting *s)
{
    estimate e = {.scratch = in_blocks(s, s->ranks) / 2};
    for (size_t reach = 1; reach < s->ranks; reach *= 2) {
        const size_t bytes = in_blocks(s, smaller(reach, s->ranks - reach));
        estimate level = one_message(s, bytes, far_peers(s, reach, 1) ? sharing(s, 2 * reach) : 0);
        if (2 * reach > s->ranks) /* the last subtree is no deeper than the one before */
            level.lead -= shorter(level.lead, e.lead);
        /* Pairs that share a node under one root are parted under others. */
        level.effort = effort_of(s, divide_up(s->ranks - reach, 2 * reach), bytes) *
                       (level.effort ? s->crowd : reach) / s->crowd;
        e = then(e, level);
    }
    if (!s->cycle && s->ranks != 2 * s->crowd && !is_power_of_two((int)s->crowd))
        e.lead += total(one_message(s, s->bytes, 1)); /* a subtree lies across two nodes */
    return e;
}

ALGORITHM(GATHER, binomial, gather_binomial, binomial_blocks_cost, 2, DEVICE);
