#include "exec/shm/blocking.h"

#include "algorithms/shm/shm.h"

void shm_begin(transfer *x, team *t, const call *c, const method *how, form shape)
{
    flow_describe(&x->flow, t, c);
    x->whole = c;
    x->fragment = how->value[PARAMETER_FRAGMENT];
    x->threshold = how->value[PARAMETER_THRESHOLD];
    transfer_begin(x, shape == BLOCKING ? &t->blocking : &t->nonblocking, how->algorithm->steps);
}

/* Hosts pass over a blocking call that has no data, so not all ranks may be making it. */
static bool is_empty(const call *c)
{
    const collective which = c->problem.collective;
    return !c->problem.bytes && !c->spare && which != BARRIER && !only_pairs_know_sizes(which);
}

status shm_run(team *t, const call *c, const method *how)
{
    channel *const blocking = &t->blocking;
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
        const bool has_sent = transfer_send(&x);
        if (!transfer_receive(&x) && !has_sent)
            channel_idle(blocking, !x.is_sending || !x.steps->send, &turns);
    }
    channel_end(blocking);
    return transfer_conclude(&x);
}

status shm_peek(team *t, const method *how, int root, size_t *bytes)
{
    const bool by_tree = !how->algorithm->steps->send;
    return channel_peek(
        &t->blocking, by_tree ? hierarchy_toward(&t->trees[BY_PLACE], t->rank, root) : root, bytes);
}
