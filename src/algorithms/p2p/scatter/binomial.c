/* Scatter down a binomial tree: log p steps, but an inner rank holds its whole subtree's blocks. */
#include "algorithms/parts.h"

static void from_root(plan *p, const task *x, const tree *t)
{
    const wrapped_subtree wrapped = claim_wrapped_subtree(p, t, &x->ins, x->ranks);
    if (!plan_round(p))
        return;
    plan_copy(p, wrapped.head, wrapped.blocks.head);
    plan_copy(p, wrapped.tail, wrapped.blocks.tail);
    for (int c = t->children; c-- > 0;) {
        const arc a = block_arc(&x->ins, t->child[c].rank, t->child[c].size, x->ranks);
        plan_send(p, t->child[c].rank, a.tail.bytes ? wrapped.joined : a.head);
    }
    plan_copy(p, x->out, block(&x->ins, x->rank));
}

static void pass_on(plan *p, const task *x, const tree *t)
{
    const span all =
        t->children ? plan_scratch(p, subtree_bytes(x, &x->ins, x->rank, t->size)) : x->out;
    if (!plan_round(p))
        return;
    plan_recv(p, t->parent, all);
    size_t next = all.bytes;
    for (int c = t->children; c-- > 0;) {
        const size_t bytes = subtree_bytes(x, &x->ins, t->child[c].rank, t->child[c].size);
        next -= bytes;
        plan_send(p, t->child[c].rank, subspan(all, next, bytes));
    }
    plan_copy(p, x->out, subspan(all, 0, x->out.bytes));
}

static void scatter_binomial(plan *p, const task *x)
{
    tree t;
    tree_knomial(&t, x->ranks, x->rank, x->root, 2);
    (t.parent == NOBODY ? from_root : pass_on)(p, x, &t);
}

ALGORITHM(SCATTER, binomial, scatter_binomial, binomial_blocks_cost, 2, DEVICE);
