#include "host/work.h"

#include "host/job.h"

bool work_create(work *w, context *x, const call *c, const choice *made, form shape)
{
    w->path = made->path;
    w->call = c;
    w->team = x->team;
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

status work_advance(work *w)
{
    if (w->path != PATH_NODE)
        return w->path == PATH_P2P ? run_advance(w->run) : offload_advance(w->offload);
    return posting_advance(&w->posting) ? STATUS_DONE : STATUS_PENDING;
}

void work_destroy(work *w)
{
    if (w->path == PATH_P2P)
        run_destroy(w->run);
    else if (w->path == PATH_DEVICE)
        offload_destroy(w->offload);
}

/* Testing for messages already polls the host. */
status run_messages(context *x, const call *c, const choice *made)
{
    work w;
    if (!work_create(&w, x, c, made, BLOCKING))
        return STATUS_NO_MEMORY;
    status outcome = work_start(&w);
    for (unsigned turns = 0; outcome == STATUS_PENDING; outcome = work_advance(&w))
        if (job.node.crowded)
            node_idle(&job.node, &turns);
    work_destroy(&w);
    return outcome;
}

