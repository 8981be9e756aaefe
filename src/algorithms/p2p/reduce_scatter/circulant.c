/* Träff's reduce-scatter. A rank holds partial sums for a run of blocks that begins with its own.
 * At each level it keeps the first part of the run and gives the rest away. At any number of ranks
 * it sends p - 1 blocks in log p steps. A higher radix takes fewer steps with more messages. */
#include "plan/shapes/circulant.h"
#include "algorithms/parts.h"

static void shorten_run(plan *p, const task *x, const circulant *c, int level, const blocks *sums)
{
    const int n = x->ranks;
    const blocks *const held = level ? sums : &x->ins;
    for (int peer = 1; peer <= circulant_peers(c, level); peer++) {
        const chord h = circulant_chord(c, level, peer);
        const int source = behind(x->rank, h.distance, n), target = ahead(x->rank, h.distance, n);
        const arc kept = block_arc(sums, x->rank, h.blocks, n);
        const arc own = block_arc(peer > 1 ? sums : held, x->rank, h.blocks, n);
        const arc given = block_arc(held, target, h.blocks, n);
        plan_combine(p, source, kept.head, own.head, OWN_FIRST);
        plan_combine(p, source, kept.tail, own.tail, OWN_FIRST);
        plan_contribute(p, target, given.head);
        plan_contribute(p, target, given.tail);
    }
    if (circulant_chord(c, level, 1).blocks < c->skip[level + 1]) {
        const int unmatched = ahead(x->rank, c->skip[level + 1] - 1, n);
        plan_copy(p, block(sums, unmatched), block(held, unmatched));
    }
}

void sum_by_circulant(plan *p, const task *x, const blocks *sums)
{
    const circulant c = circulant_of(x->ranks, x->radix);
    size_t level;
    if (plan_rounds(p, (size_t)c.levels, &level))
        shorten_run(p, x, &c, (int)level, sums);
    if (!c.levels && plan_round(p))
        plan_copy(p, sums->whole, x->in);
}

static void reduce_scatter_circulant(plan *p, const task *x)
{
    const blocks sums = blocks_in(plan_scratch(p, x->in.bytes), x->ins);
    sum_by_circulant(p, x, &sums);
    if (plan_round(p))
        plan_copy(p, x->out, block(&sums, x->rank));
}

ALGORITHM(REDUCE_SCATTER, circulant, reduce_scatter_circulant, circulant_cost, 0, RADIX(2),
          WHEN(commuting));
ALGORITHM(REDUCE_SCATTER_BLOCK, circulant, reduce_scatter_circulant, circulant_cost, 0, RADIX(2),
          WHEN(commuting));
