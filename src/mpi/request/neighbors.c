#include "mpi/request/neighbors.h"

#include "exec/shm/blocking.h"
#include "mpi/host/job.h"
#include "select/shm.h"

#include <stdlib.h>

enum { CALLS_PER_CONFIRMATION = 256 };

struct neighbor_call {
    transfer transfer; /* first, so that it can be found by that */
    context *context;
    messenger *messenger; /* NULL until it starts, and then its exchange is this call's */
    exchange_terms terms;
    call within;
    status across_nodes, on_node;
};

static void describe(neighbor_call *n, context *x, const call *c, const method *how, form shape)
{
    const bool confirms = ++x->topology.exchanges[shape != BLOCKING] % CALLS_PER_CONFIRMATION == 0;
    const bool shares =
        how->algorithm->by_node && x->blank.placement && x->team && x->team->ranks > 1;
    n->context = x;
    n->messenger = NULL;
    n->terms = (exchange_terms){c, how, confirms, .leaves_node = shares};
    n->on_node = shares ? STATUS_PENDING : STATUS_DONE;
    if (!shares)
        return;
    n->within = *c;
    n->within.problem.ranks = x->team->ranks;
    n->within.problem.rank = x->team->rank;
    n->within.problem.placement = NULL;
    n->within.problem.neighborhood = (x->parent ? x->parent : x)->topology.on_node;
}

static method method_on_node(const neighbor_call *n, form shape)
{
    method how;
    select_shm(&how, &job.node, &n->within.problem, shape);
    return how;
}

static void start_exchange(neighbor_call *n, messenger *m)
{
    const runner *const r = messenger_runner(n->messenger = m);
    if ((n->across_nodes = r ? runner_failure(r) : STATUS_NO_MEMORY) != STATUS_DONE)
        return;
    messenger_begin(m, n->terms.call->problem.collective, false);
    n->across_nodes = exchange_start(&m->exchange, &m->transport, &n->terms);
}

/* Returns whether it has polled the host. */
static bool advance_exchange(void *subject)
{
    neighbor_call *const n = subject;
    if (n->across_nodes != STATUS_PENDING)
        return false;
    n->across_nodes = exchange_advance(&n->messenger->exchange);
    return true;
}

static status conclude(neighbor_call *n)
{
    if (n->messenger && n->messenger->exchange.failure != STATUS_DONE)
        runner_break(n->messenger->runner, n->messenger->exchange.failure);
    return n->across_nodes != STATUS_DONE ? n->across_nodes : n->on_node;
}

status neighbors_run(context *x, const call *c, const method *how)
{
    neighbor_call n;
    describe(&n, x, c, how, BLOCKING);
    start_exchange(&n, &x->blocking);
    if (n.on_node == STATUS_PENDING) {
        const method within = method_on_node(&n, BLOCKING);
        const wait_callback messages = {advance_exchange, &n};
        node_set_wait_callback(&messages);
        n.on_node = shm_run(x->team, &n.within, &within);
        node_set_wait_callback(NULL);
    }
    while (advance_exchange(&n) && n.across_nodes == STATUS_PENDING)
        messenger_idle(&x->blocking);
    return conclude(&n);
}

neighbor_call *neighbors_begin(context *x, const call *c, const method *how)
{
    neighbor_call *const n = malloc(sizeof *n);
    if (!n)
        return NULL;
    describe(n, x, c, how, NONBLOCKING);
    if (n->on_node == STATUS_PENDING) {
        const method within = method_on_node(n, NONBLOCKING);
        shm_begin(&n->transfer, x->team, &n->within, &within, NONBLOCKING);
        nonblocking_add(&x->topology.transfers, &n->transfer);
    }
    return n;
}

/* The context's transfers share a channel, so each call advances them all. */
static status advance_on_node(neighbor_call *n)
{
    nonblocking_queue *const all = &n->context->topology.transfers;
    for (transfer *x;
         n->on_node == STATUS_PENDING && (x = nonblocking_advance(all, true, &n->transfer));)
        ((neighbor_call *)x)->on_node = transfer_conclude(x);
    if (n->across_nodes == STATUS_PENDING || n->on_node == STATUS_PENDING)
        return STATUS_PENDING;
    const status outcome = conclude(n);
    free(n);
    return outcome;
}

status neighbors_start(neighbor_call *n, messenger *m)
{
    start_exchange(n, m);
    return advance_on_node(n);
}

status neighbors_advance(neighbor_call *n)
{
    advance_exchange(n);
    return advance_on_node(n);
}

/* A failed channel ends its transfers at once. */
status neighbors_fail(neighbor_call *n, status why)
{
    n->across_nodes = why;
    if (n->on_node == STATUS_PENDING)
        channel_fail(n->transfer.call.channel, why);
    return advance_on_node(n);
}
