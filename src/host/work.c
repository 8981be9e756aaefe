#include "host/work.h"

bool work_create(work *w, context *x, const call *c, const choice *made, form shape)
{
    w->path = made->path;
    w->call = c;
    w->team = x->team;
    w->driver = shape == BLOCKING ? NULL : &x->nonblocking.drivers[w->path == PATH_DEVICE];
    if (w->path == PATH_NODE)
        return true;
    if (w->path == PATH_DEVICE)
        return (w->offload = offload_create(x->lane, c, &made->method));
    runner *const r = messenger_runner(shape == BLOCKING ? &x->blocking : &x->nonblocking);
    return r && (w->run = run_create(r, c, &made->method));
}

status work_start(work *w)
{
    if (w->path != PATH_NODE)
        return w->path == PATH_P2P ? run_start(w->run) : offload_start(w->offload);
    posting_start(&w->posting, w->team, w->call);
    return work_advance(w);
}

/* Runs go one at a time, and the progress hook visits every request between two advances. So a long
 * queue is polled for as long as its runs keep ending, or it would take quadratic time. */
static status drive(run *x)
{
    enum { VISITS_PER_POLL = 8, MOST_POLLS_IN_VAIN = 64 };
    size_t in_vain = 0, backlog;
    do {
        backlog = run_backlog(x);
        run_advance(x);
        in_vain = run_backlog(x) < backlog ? 0 : in_vain + 1;
    } while (in_vain < smaller(backlog / VISITS_PER_POLL, MOST_POLLS_IN_VAIN));
    return run_status(x);
}

/* One advance serves a whole runner or lane. So one of its pending requests drives it until that
 * one ends, and the others only look. */
status work_advance(work *w)
{
    if (w->path == PATH_NODE)
        return posting_advance(&w->posting);
    const bool p2p = w->path == PATH_P2P;
    status outcome = p2p ? run_status(w->run) : offload_status(w->offload);
    if (w->driver && *w->driver && *w->driver != w)
        return outcome;
    if (outcome == STATUS_PENDING)
        outcome = p2p ? drive(w->run) : offload_advance(w->offload);
    if (w->driver)
        *w->driver = outcome == STATUS_PENDING ? w : NULL;
    return outcome;
}

void work_destroy(work *w)
{
    if (w->path == PATH_P2P)
        run_destroy(w->run);
    else if (w->path == PATH_DEVICE)
        offload_destroy(w->offload);
}
