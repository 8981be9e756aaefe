#include "node/posted.h"

#include "node/collectives.h"
#include "node/exchange.h"

bool posting_suits(const problem *x)
{
    const collective which = x->collective;
    if (is_pairwise(which))
        return true;
    const bool personal = which == SCATTER || which == ALLTOALL || which == REDUCE_SCATTER_BLOCK ||
                          which == REDUCE_SCATTER;
    const size_t ranks = (size_t)x->ranks, given = x->bytes * (personal ? ranks - 1 : 1);
    /* Past FAN_IN ranks, reading a line from each still beats a tree of triggers. */
    return node_serves(x) && given <= (ranks <= FAN_IN ? LARGEST_MESSAGE : SLOT_BYTES * ranks);
}

static bool try_give(posting *p, channel *c)
{
    if (p->pairs.flow)
        return pairwise_try_give(&p->pairs);
    return exchange_try_give(&p->flow, c, p->first + p->given,
                             exchange_stretch(&p->flow, p->piece, p->given));
}

static bool try_take(posting *p, channel *c)
{
    if (p->pairs.flow) {
        transfer_state state;
        while ((state = pairwise_advance(&p->pairs)) == TRANSFER_MOVED)
            continue;
        return state == TRANSFER_ENDED;
    }
    const range stretch = exchange_stretch(&p->flow, p->piece, p->taken);
    if (!exchange_can_take(&p->flow, c, p->first + p->taken, stretch))
        return false;
    exchange_take(&p->flow, c, p->first + p->taken, stretch);
    return true;
}

static void give_all(team *t)
{
    for (posting *p; (p = t->unsent_posting); t->unsent_posting = p->next)
        for (t->posted.block_bytes = p->flow.longest; p->given < p->rounds; p->given++)
            if (!try_give(p, &t->posted))
                return;
}

static void take_all(team *t)
{
    for (posting *p; (p = t->oldest_posting); t->oldest_posting = p->next)
        for (t->posted.block_bytes = p->flow.longest; p->taken < p->rounds; p->taken++)
            if (p->taken == p->given || !try_take(p, &t->posted))
                return;
}

void posting_start(posting *p, team *t, const call *c)
{
    flow_describe(&p->flow, t, c);
    p->piece = exchange_piece(&p->flow);
    p->rounds = exchange_rounds(&p->flow, p->piece);
    p->given = p->taken = 0;
    p->first = channel_steps(&t->posted, p->rounds);
    p->pairs = (transfer){is_pairwise(c->problem.collective) ? &p->flow : NULL, &t->posted,
                          p->first, .outcome = STATUS_DONE};
    p->next = NULL;
    *(t->oldest_posting ? &t->newest_posting->next : &t->oldest_posting) = p;
    t->newest_posting = p;
    if (!t->unsent_posting)
        t->unsent_posting = p;
    give_all(t);
}

status posting_advance(posting *p)
{
    give_all(p->flow.team);
    take_all(p->flow.team);
    return p->taken == p->rounds ? p->pairs.outcome : STATUS_PENDING;
}
