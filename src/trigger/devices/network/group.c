#include "trigger/devices/network/group.h"

#include <stdlib.h>

/* Where signal counters are made on demand, a rank is expected to meet about this many peers. */
enum { USUAL_PEERS = 32 };

static void note_fault(device_group *g)
{
    if (g && g->health == GROUP_SOUND)
        g->health = GROUP_FAULTY;
}

void groups_take_failures(network *n)
{
    for (uint32_t context; engine_next_failure(n->engine, &context);)
        note_fault(n->groups[context]);
}

/* ---- Counters ---- */

status group_make_counter(device_group *g, counter **made)
{
    counter *const c = calloc(1, sizeof *c);
    const status outcome =
        c ? engine_make_counter(g->network->engine, &c->inner) : STATUS_NO_MEMORY;
    if (outcome != STATUS_DONE) {
        free(c);
        return outcome;
    }
    c->group = g;
    LIST_INSERT_HEAD(&g->counters, c, in_group);
    *made = c;
    return STATUS_DONE;
}

static void note_finished(counter *c, size_t operations)
{
    c->group->network->unfinished -= operations;
    if (operations && !(c->unfinished -= operations))
        LIST_REMOVE(c, in_busy);
}

void counter_refresh(counter *c)
{
    const tally t = engine_read_counter(c->inner);
    if (t.failures)
        note_fault(c->group);
    note_finished(c, smaller(c->unfinished, t.events - c->events));
    c->events = t.events;
}

void counter_destroy(counter *c)
{
    note_finished(c, c->unfinished);
    LIST_REMOVE(c, in_group);
    engine_free_counter(c->inner);
    free(c);
}

/* ---- Windows and operations ---- */

status group_expose(device_group *g, const exposure *x, window **exposed)
{
    const window_key key = {g->context, (uint32_t)x->sender, x->slot};
    window *const w = malloc(sizeof *w);
    const status outcome =
        w ? engine_expose(g->network->engine, key, x, x->arrivals->inner, &w->inner)
          : STATUS_NO_MEMORY;
    if (outcome != STATUS_DONE) {
        free(w);
        return outcome;
    }
    LIST_INSERT_HEAD(&g->windows, w, in_group);
    *exposed = w;
    return STATUS_DONE;
}

void group_hide(device_group *g, window *w)
{
    if (!engine_hide(w->inner))
        note_fault(g);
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
    const group_member *const peer = &g->members[op->peer];
    const engine_operation o = {
        .op = op,
        .when = op->when ? op->when->inner : NULL,
        .done = op->done->inner,
        .process = peer->process,
        .key = {peer->context, (uint32_t)g->rank,
                op->action == ACTION_SIGNAL ? SIGNAL_SLOT : op->slot},
        .context = g->context,
    };
    const status outcome = engine_post(n->engine, &o);
    if (outcome == STATUS_DONE) {
        n->unfinished++;
        if (!op->done->unfinished++)
            LIST_INSERT_HEAD(&n->busy, op->done, in_busy);
    }
    return outcome;
}

/* ---- Groups ---- */

/* For each peer, one counts its signals and one counts those to it. */
static size_t signal_counters(const network *n, int ranks)
{
    const size_t peers = (size_t)ranks - 1;
    return 2 * (n->facts.keeps_early_signals ? smaller(peers, USUAL_PEERS) : peers);
}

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

/* Half of the engine's counters are left for the collectives themselves. */
device_group *group_create(network *n, int rank, int ranks)
{
    uint32_t context;
    const size_t promised = n->counters_promised + signal_counters(n, ranks);
    if (promised > n->facts.counters / 2 || !find_context(n, &context))
        return NULL;
    device_group *const g = calloc(1, sizeof *g + (size_t)ranks * sizeof(group_member));
    if (!g)
        return NULL;
    *g = (device_group){.network = n, .context = context, .rank = rank, .ranks = ranks};
    n->groups[context] = g;
    n->alarms[context] = 0;
    n->counters_promised = promised;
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
        engine_cancel(c->inner);
        note_finished(c, c->unfinished);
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
        counter_destroy(c);
    }
    for (block *b; (b = g->debris); free(b))
        g->debris = b->next;
    n->counters_promised -= signal_counters(n, g->ranks);
    n->groups[g->context] = NULL;
    free(g);
}
