/* For blocks of very different sizes. The ranks first deal the whole out in equal shares, and then
 * gather those. So no link carries more than twice the whole, wherever the data begins. */
#include "algorithms/parts.h"

/* The part of `from`, which holds the bytes of `place`, that falls within a share. */
static span within_share(span from, span place, span share)
{
    const size_t start = larger(place.offset, share.offset), end = share.offset + share.bytes;
    return subspan(from, start - place.offset, end - smaller(end, start));
}

static void allgatherv_balanced(plan *p, const task *x)
{
    const span own = block(&x->outs, x->rank);
    task even = *x;
    even.outs = split_evenly(x->outs.whole, x->ranks, 1);
    even.in = block(&even.outs, x->rank);
    for (batch b = plan_batch(p, 0, x->ranks); b.first < b.end; b.first++) {
        const int source = behind(x->rank, b.first, x->ranks);
        const int target = ahead(x->rank, b.first, x->ranks);
        const span theirs = block(&x->outs, source);
        if (source == x->rank) {
            plan_copy(p, own, x->in);
        } else {
            plan_recv(p, source, within_share(theirs, theirs, even.in));
            plan_send(p, target, within_share(x->in, own, block(&even.outs, target)));
        }
    }
    ALLGATHER_circulant.build(p, &even);
}

static estimate cost(const setting *s)
{
    const size_t shares = smaller(s->ranks - 1, s->excess / larger(s->bytes, 1) + 1);
    setting even = *s;
    even.excess = 0;
    estimate dealing = {.work = STEP_TIME};
    if (s->excess)
        dealing = part_cost(&even, star_cost, shares + 1 < s->crowd ? s->crowd + 1 : shares + 1,
                            s->excess / shares, false);
    return then(dealing, circulant_cost(&even));
}

ALGORITHM(ALLGATHERV, balanced, allgatherv_balanced, cost, 0, RADIX(2));
