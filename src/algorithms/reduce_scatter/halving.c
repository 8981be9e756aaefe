/* Pairs give each other half of the blocks that remain, at halving distances: log p steps. */
#include "algorithms/parts.h"

/* The blocks of the aligned run of seats that includes `seat`. */
static span share(const task *x, const fold *f, span vector, int seat, int seats)
{
    const blocks all = blocks_in(vector, x->ins);
    const int first = seat - seat % seats, rank = rank_in_seat(f, first);
    return block_range(&all, rank, rank_in_seat(f, first + seats) - rank);
}

void reduce_scatter_halving(plan *p, const task *x)
{
    const fold f = fold_of(x->ranks, x->rank);
    const blocks sums = blocks_in(plan_scratch(p, f.seat == NOBODY ? 0 : x->in.bytes), x->ins);
    if (!plan_round(p))
        return;
    span mine = fold_in(p, x, &f, sums.whole);
    if (f.seat == NOBODY) {
        plan_recv(p, f.partner, x->out);
        return;
    }
    for (int distance = f.seats / 2; distance > 0; distance /= 2) {
        const int other = f.seat ^ distance, peer = rank_in_seat(&f, other);
        plan_combine(p, peer, share(x, &f, sums.whole, f.seat, distance),
                     share(x, &f, mine, f.seat, distance), OWN_FIRST);
        plan_contribute(p, peer, share(x, &f, mine, other, distance));
        mine = sums.whole;
    }
    if (f.partner != NOBODY)
        plan_send(p, f.partner, block(&sums, f.partner));
    plan_copy(p, x->out, x->ranks == 1 ? x->in : block(&sums, x->rank));
}
