#include "exec/shm/blocking.h"

#include "algorithms/shm/shm.h"

/* Whether a stream lends is its senders' affair. A sum may do so only after its handshake. */
static void adapt(transfer *x)
{
    flow *const f = &x->flow;
    const collective which = x->whole->problem.collective;
    const bool streams = x->steps->twin;
    const bool may_lend =
        streams || shm_sum_may_lend(f->team->node, x->is_nonblocking ? NONBLOCKING : BLOCKING);
    x->stopwatch.kind = (contest_kind){.may_lend = (streams || x->steps->lends) && may_lend,
                                       .may_pull = streams && direction_of(f) != ALL_TO_ROOT,
                                       .may_cut = streams && f->longest <= 8 * MiB,
                                       /* A receiver in place must not be overtaken. */
                                       .may_lengthen = !is_all_to_all(which)};
    f->way.lends &= f->longest >= x->threshold && may_lend;
    stopwatch_start(&x->stopwatch, f, &x->call, which);
    x->threshold = CONTESTED_BYTES;
    if (streams && x->steps->lends != f->way.lends)
        x->steps = x->steps->twin;
}

void shm_name_algorithm(method *how, const shm_steps *ran)
{
    if (!how->adapts || !ran || how->algorithm->steps->lends == ran->lends)
        return;
    FOR_EACH_ALGORITHM_OF (how->algorithm->collective, a)
        if (a->steps == ran)
            how->algorithm = a;
}

void shm_begin(transfer *x, team *t, const call *c, const method *how, form shape)
{
    flow_describe(&x->flow, t, c);
    x->whole = c;
    x->fragment = how->value[PARAMETER_FRAGMENT];
    x->threshold = how->value[PARAMETER_THRESHOLD];
    transfer_begin(x, shape == BLOCKING ? &t->blocking : &t->nonblocking, how->algorithm->steps);
    x->flow.way.lends = x->steps->lends;
    x->flow.way.pulls = x->flow.mutual; /* as the hosts do; and the sender may go away */
    if (x->flow.longest >= CONTESTED_BYTES && how->adapts && t->ranks > 1)
        adapt(x);
}

/* Hosts pass over a blocking call that has no data, so not all ranks may be making it. */
static bool is_empty(const call *c)
{
    const collective which = c->problem.collective;
    return !c->problem.bytes && !c->spare && which != BARRIER && !only_pairs_know_sizes(which);
}

/* Two ranks that swap keep in step, so that each fragment goes in a ping-pong buffer. */
static bool is_too_far_ahead(const transfer *x)
{
    return x->sent >= x->received + PINGPONGS_EACH && x->is_receiving && x->flow.mutual &&
           x->call.channel->pingpongs.made && !x->offers;
}

status shm_run(team *t, const call *c, const method *how)
{
    channel *const blocking = &t->blocking;
    blocking->latest_steps = NULL;
    if (blocking->failure != STATUS_DONE || is_empty(c))
        return blocking->failure;
    transfer x;
    shm_begin(&x, t, c, how, BLOCKING);
    if (c->withholds && x.steps->send == stream_steps.send)
        x.flow.in = (blocks){.data = &c->in};
    else if (c->withholds) /* the others take sizes for granted */
        channel_fail(blocking, STATUS_TRUNCATED);
    if (!transfer_has_ended(&x))
        transfer_send(&x); /* a round ahead, so that nobody waits for a flag */
    for (unsigned turns = 0; !transfer_has_ended(&x);) {
        blocking->awaited = NOBODY;
        const bool sends = x.is_sending && x.steps->send && !is_too_far_ahead(&x);
        const bool has_sent = sends && transfer_send(&x);
        if (!transfer_receive(&x) && !has_sent)
            channel_idle(blocking, !sends, &turns);
    }
    blocking->latest_steps = x.steps;
    const status outcome = transfer_conclude(&x);
    channel_end(blocking);
    return outcome;
}

status shm_peek(team *t, const method *how, int root, size_t *bytes)
{
    const bool by_tree = !how->algorithm->steps->send;
    return channel_peek(
        &t->blocking, by_tree ? hierarchy_toward(&t->trees[BY_PLACE], t->rank, root) : root, bytes);
}
