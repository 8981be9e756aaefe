#include "exec/offload/devices/network/group.h"

#include <stdlib.h>

void groups_take_failures(network *n)
{
    for (uint32_t context; engine_next_failure(n->engine, &context);)
        group_note_fault(n->groups[context]);
}

/* ---- Windows and operations ---- */

status group_expose(device_group *g, const exposure *x, window **exposed)
{
    const window_key key = {g->context, (uint32_t)x->sender, x->slot};
    window *const w = malloc(sizeof *w);
    const status outcome =
        w && counter_borrow(x->arrivals)
            ? engine_expose(g->network->engine, key, x, x->arrivals->loan->inner, &w->inner)
            : STATUS_NO_MEMORY;
    if (outcome != STATUS_DONE) {
        free(w);
        return outcome;
    }
    w->arrivals = x->arrivals;
    w->arrivals->has_window = true;
    LIST_INSERT_HEAD(&g->windows, w, in_group);
    *exposed = w;
    return STATUS_DONE;
}

void group_hide(device_group *g, window *w)
{
    if (!engine_hide(w->inner))
        group_note_fault(g);
    w->arrivals->has_window = false;
    LIST_REMOVE(w, in_group);
    free(w);
}

status group_signal_counter(device_group *g, int peer, counter **found)
{
    if (!g->members[peer].signals) {
        exposure x = {.sender = peer, .slot = SIGNAL_SLOT};
        window *w;
        status outcome = group_make_counter(g, &x.arrivals);
        if (outcome != STATUS_DONE)
            return outcome;
        if ((outcome = group_expose(g, &x, &w)) != STATUS_DONE) {
            counter_destroy(x.arrivals);
            return outcome;
        }
        g->members[peer].signals = x.arrivals;
    }
    *found = g->members[peer].signals;
    return STATUS_DONE;
}

/* The budget of triggers is below the depth, so a full engine has operations that end by
 * themselves. They may be any group's. */
static bool has_room(network *n)
{
    if (n->unfinished == n->facts.depth)
        for (counter *c = LIST_FIRST(&n->busy), *next; c; c = next) {
            next = LIST_NEXT(c, in_busy);
            counter_refresh(c);
        }
    return n->unfinished < n->facts.depth;
}

status group_post(device_group *g, const device_operation *op)
{
    network *const n = g->network;
    if (!has_room(n))
        return STATUS_PENDING;
    counter *const when = op->when && op->when->events < op->threshold ? op->when : NULL;
    if (op->action == ACTION_ADD && !when && !op->done->loan) { /* no trigger waits for it */
        counter_advance(op->done, 1);
        return STATUS_DONE;
    }
    if (when) /* so that it keeps its loan */
        when->awaited = larger(when->awaited, op->threshold);
    if ((when && !counter_borrow(when)) || !counter_borrow(op->done))
        return STATUS_NO_MEMORY;
    const group_peer *const peer = &g->members[op->peer];
    const engine_operation o = {
        .op = op,
        .when = when ? when->loan->inner : NULL,
        .threshold = when ? when->loan->count - when->events + op->threshold : 0,
        .done = op->done->loan->inner,
        .process = peer->process,
        .key = {peer->context, (uint32_t)g->rank,
                op->action == ACTION_SIGNAL ? SIGNAL_SLOT : op->slot},
        .context = g->context,
    };
    const status outcome = engine_post(n->engine, &o);
    if (outcome == STATUS_DONE)
        counter_expect(op->done);
    return outcome;
}

/* ---- Groups ---- */

/* Contexts are given out in turn, so that an alarm for a group that has left finds no other. */
static bool find_context(network *n, uint32_t *context)
{
    for (size_t tries = 0; tries < n->contexts; tries++) {
        *context = (uint32_t)(n->next_context++ % n->contexts);
        if (!n->groups[*context])
            return true;
    }
    return false;
}

device_group *group_create(network *n, int rank, int ranks)
{
    uint32_t context;
    if (!find_context(n, &context))
        return NULL;
    device_group *const g = calloc(1, sizeof *g + (size_t)ranks * sizeof(group_peer));
    if (!g)
        return NULL;
    *g = (device_group){.network = n, .context = context, .rank = rank, .ranks = ranks};
    if (!counters_reserve(g, group_reserve(ranks))) {
        free(g);
        return NULL;
    }
    n->groups[context] = g;
    n->alarms[context] = 0;
    for (int peer = 0; !n->facts.keeps_early_signals && peer < ranks; peer++) {
        counter *c;
        if (peer != rank && group_signal_counter(g, peer, &c) != STATUS_DONE) {
            group_destroy(g);
            return NULL;
        }
    }
    return g;
}

static void hide_all(device_group *g)
{
    for (window *w = LIST_FIRST(&g->windows), *next; w; w = next) {
        next = LIST_NEXT(w, in_group);
        group_hide(g, w);
    }
}

/* Whoever raised an alarm has raised it for all. */
void group_fail(device_group *g)
{
    network *const n = g->network;
    g->health = GROUP_FAILED;
    for (counter *c = LIST_FIRST(&g->counters); c; c = LIST_NEXT(c, in_group)) {
        if (c->loan)
            engine_cancel(c->loan->inner);
        n->abandons |= c->unfinished > 0;
        counter_advance(c, c->unfinished);
    }
    const bool told = n->alarms[g->context];
    for (int peer = 0; !told && peer < g->ranks; peer++)
        if (peer != g->rank)
            engine_alarm(n->engine, g->members[peer].process, g->members[peer].context);
    hide_all(g);
}

void group_destroy(device_group *g)
{
    network *const n = g->network;
    hide_all(g);
    for (counter *c = LIST_FIRST(&g->counters), *next; c; c = next) {
        next = LIST_NEXT(c, in_group);
        counter_refresh(c); /* signals may have set off triggers unread */
        counter_destroy(c);
    }
    for (block *b; (b = g->debris); free(b))
        g->debris = b->next;
    n->unpromised += g->reserve;
    n->groups[g->context] = NULL;
    free(g);
}
