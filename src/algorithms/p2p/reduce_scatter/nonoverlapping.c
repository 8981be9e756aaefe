/* A reduce to rank 0 and a scatter: log p steps in rank order, for short vectors. */
#include "algorithms/parts.h"

static void reduce_scatter_nonoverlapping(plan *p, const task *x)
{
    const span sum = plan_scratch(p, x->rank == 0 ? x->in.bytes : 0);
    task part = *x;
    part.out = sum;
    REDUCE_binomial.build(p, &part);
    part.out = x->out;
    part.ins = blocks_in(sum, x->ins);
    (x->ins.starts ? SCATTER_linear.build : SCATTER_binomial.build)(p, &part);
}

static estimate cost(const setting *s, formula *scatter)
{
    return then(part_cost(s, knomial_cost, s->ranks, s->bytes * s->ranks, true),
                part_cost(s, scatter, s->ranks, s->bytes, false));
}

static estimate uneven_cost(const setting *s)
{
    return cost(s, star_cost);
}

static estimate even_cost(const setting *s)
{
    return cost(s, binomial_blocks_cost);
}

ALGORITHM(REDUCE_SCATTER, nonoverlapping, reduce_scatter_nonoverlapping, uneven_cost, 1);
ALGORITHM(REDUCE_SCATTER_BLOCK, nonoverlapping, reduce_scatter_nonoverlapping, even_cost, 1);
