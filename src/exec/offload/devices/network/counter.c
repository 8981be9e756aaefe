/* The engine's counters are scarce, so a device's counter borrows one only while operations or a
 * window need it. Each group is sure of its reserve, whatever other groups and processes take. */
#include "exec/offload/devices/network/group.h"

#include <stdlib.h>

/* ---- Spare counters ---- */

static bool add_spare(network *n)
{
    loan *const l = n->counters_open < n->facts.counters ? calloc(1, sizeof *l) : NULL;
    if (!l || !(l->inner = engine_make_counter(n->engine))) {
        free(l);
        return false;
    }
    SLIST_INSERT_HEAD(&n->spares, l, in_spares);
    n->counters_open++;
    n->unpromised++;
    return true;
}

static void close_loan(network *n, loan *l)
{
    engine_free_counter(l->inner);
    free(l);
    n->counters_open--;
}

static loan *take_spare(network *n)
{
    loan *const l = SLIST_FIRST(&n->spares);
    SLIST_REMOVE_HEAD(&n->spares, in_spares);
    return l;
}

/* What a refused group has opened is closed again, since the card is short of counters. */
bool counters_reserve(device_group *g, size_t wanted)
{
    network *const n = g->network;
    const size_t before = n->unpromised;
    if (wanted > before + n->facts.counters - n->counters_open)
        return false;
    while (n->unpromised < wanted)
        if (!add_spare(n)) {
            for (; n->unpromised > before; n->unpromised--)
                close_loan(n, take_spare(n));
            return false;
        }
    n->unpromised -= wanted;
    g->reserve = wanted;
    return true;
}

void counters_close(network *n)
{
    while (!SLIST_EMPTY(&n->spares))
        close_loan(n, take_spare(n));
}

/* ---- Loans ---- */

/* A spare goes on from its count. One that may have counted a failure is closed. */
static void give_back(counter *c)
{
    device_group *const g = c->group;
    network *const n = g->network;
    if (g->health == GROUP_SOUND) {
        engine_clear_counter(c->loan->inner, c->loan->count);
        SLIST_INSERT_HEAD(&n->spares, c->loan, in_spares);
        n->unpromised += g->borrowed > g->reserve;
    } else {
        close_loan(n, c->loan);
        g->reserve -= g->borrowed <= g->reserve;
    }
    g->borrowed--;
    c->loan = NULL;
}

static bool is_idle(const counter *c)
{
    return c->loan && !c->has_window && !c->unfinished && c->events >= c->awaited;
}

static bool may_borrow(const device_group *g)
{
    return g->borrowed < g->reserve || g->network->unpromised;
}

bool counter_borrow(counter *c)
{
    device_group *const g = c->group;
    if (c->loan)
        return true;
    for (counter *other = LIST_FIRST(&g->counters); other && !may_borrow(g);
         other = LIST_NEXT(other, in_group))
        if (g->health == GROUP_SOUND && is_idle(other))
            give_back(other);
    if (!may_borrow(g) && !add_spare(g->network))
        return false;
    g->network->unpromised -= g->borrowed++ >= g->reserve;
    c->loan = take_spare(g->network);
    return true;
}

/* ---- Counters ---- */

status group_make_counter(device_group *g, counter **made)
{
    counter *const c = calloc(1, sizeof *c);
    if (!c)
        return STATUS_NO_MEMORY;
    c->group = g;
    LIST_INSERT_HEAD(&g->counters, c, in_group);
    *made = c;
    return STATUS_DONE;
}

void counter_expect(counter *c)
{
    network *const n = c->group->network;
    n->unfinished++;
    if (!c->unfinished++)
        LIST_INSERT_HEAD(&n->busy, c, in_busy);
}

void counter_advance(counter *c, uint64_t events)
{
    const size_t finished = smaller(c->unfinished, events);
    c->group->network->unfinished -= finished;
    if (finished && !(c->unfinished -= finished))
        LIST_REMOVE(c, in_busy);
    c->events += events;
    if (c->loan)
        c->loan->count += events;
}

void counter_refresh(counter *c)
{
    if (!c->loan)
        return;
    const tally t = engine_read_counter(c->loan->inner);
    if (t.failures)
        group_note_fault(c->group);
    if (t.events > c->loan->count)
        counter_advance(c, t.events - c->loan->count);
}

/* Its operations have ended, though it may not have been read since. */
void counter_destroy(counter *c)
{
    counter_advance(c, c->unfinished);
    if (c->loan)
        give_back(c);
    LIST_REMOVE(c, in_group);
    free(c);
}
