/* Pairs give each other half of the blocks that remain, at halving distances: log p steps. */
#include "algorithms/parts.h"

/* The blocks of the aligned run of positions that includes `position`. */
static span share(const task *x, const fold *f, span vector, int position, int positions)
{
    const blocks all = blocks_in(vector, x->ins);
    const int first = position - position % positions, rank = rank_at_position(f, first);
    return block_range(&all, rank, rank_at_position(f, first + positions) - rank);
}

static void reduce_scatter_halving(plan *p, const task *x)
{
    const fold f = fold_of(x->ranks, x->rank);
    const blocks sums = blocks_in(plan_scratch(p, f.position == NOBODY ? 0 : x->in.bytes), x->ins);
    if (!plan_round(p))
        return;
    span mine = fold_in(p, x, &f, sums.whole);
    if (f.position == NOBODY) {
        plan_recv(p, f.partner, x->out);
        return;
    }
    for (int distance = f.positions / 2; distance > 0; distance /= 2) {
        const int other = f.position ^ distance, peer = rank_at_position(&f, other);
        plan_combine(p, peer, share(x, &f, sums.whole, f.position, distance),
                     share(x, &f, mine, f.position, distance), OWN_FIRST);
        plan_contribute(p, peer, share(x, &f, mine, other, distance));
        mine = sums.whole;
    }
    if (f.partner != NOBODY)
        plan_send(p, f.partner, block(&sums, f.partner));
    plan_copy(p, x->out, x->ranks == 1 ? x->in : block(&sums, x->rank));
}

/* Among a power of two of the ranks. The others send all their blocks first, and wait. */
estimate folded_swaps(const setting *s, bool longest_goes_furthest)
{
    const size_t all = in_blocks(s, s->ranks),
                 positions = (size_t)fold_of((int)s->ranks, 0).positions;
    estimate e = fold_cost(s, all);
    e.scratch = s->summing ? all : 0;
    for (size_t parts = positions; parts > 1; parts /= 2) {
        const size_t bytes = divide_up(all, parts);
        const size_t distance = longest_goes_furthest ? quotient(positions, parts) : parts / 2;
        e = then(e, swap(s, 1, bytes, leaving_in_pairs(s, distance)));
        e.work += between_switches(s, bytes, longest_goes_furthest ? distance : distance / 2);
    }
    return e;
}

estimate butterfly_cost(const setting *s)
{
    return folded_swaps(s, true);
}

ALGORITHM(REDUCE_SCATTER, recursive_halving, reduce_scatter_halving, butterfly_cost, 2,
          WHEN(commuting));
ALGORITHM(REDUCE_SCATTER_BLOCK, recursive_halving, reduce_scatter_halving, butterfly_cost, 3,
          WHEN(commuting));
