/* A reduce to rank 0 and a scatter: log p steps in rank order, for short vectors. */
#include "algorithms/parts.h"

void reduce_scatter_nonoverlapping(plan *p, const task *x)
{
    const span sum = plan_scratch(p, x->rank == 0 ? x->in.bytes : 0);
    task part = *x;
    part.out = sum;
    reduce_binomial(p, &part);
    part.out = x->out;
    part.ins = blocks_in(sum, x->ins);
    (x->ins.starts ? scatter_linear : scatter_binomial)(p, &part);
}
