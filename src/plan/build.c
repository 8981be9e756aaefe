#include "plan/build.h"

#include "base/array.h"
#include "plan/shapes/ring.h"

#include <stdlib.h>
#include <string.h>

/* Doubles a full ring. With the old contents in both halves, every index still finds its item. */
static void *doubled(plan *p, void *ring, size_t *room, size_t item_bytes)
{
    const size_t wider = *room ? 2 * *room : 4, old_bytes = *room * item_bytes;
    char *grown = realloc(ring, wider * item_bytes);
    if (!grown) {
        p->failed = true;
        return ring;
    }
    memcpy(grown + old_bytes, grown, old_bytes);
    *room = wider;
    return grown;
}

static step *newest(const plan *p)
{
    return &p->steps[(p->end - 1) & (p->step_room - 1)];
}

static void wait_for(plan *p, size_t earlier)
{
    if (p->wait_end - plan_step(p, p->first)->first_wait == p->wait_room)
        p->waits = doubled(p, p->waits, &p->wait_room, sizeof *p->waits);
    if (p->failed)
        return;
    p->waits[p->wait_end++ & (p->wait_room - 1)] = earlier;
    newest(p)->waits++;
}

/* Whether `earlier` writes to *mine. A step that writes all of it has itself waited for everything
 * before, so the search for that span ends there. */
static bool written_by(const step *earlier, span *mine)
{
    if (!spans_overlap(earlier->to, *mine))
        return false;
    if (span_covers(earlier->to, *mine))
        mine->bytes = 0;
    return true;
}

static void infer_order(plan *p)
{
    step *s = newest(p);
    span to = s->to, from = s->from, with = s->with;
    bool after_node_step = s->kind == STEP_NODE;
    for (size_t i = p->end - 1; i-- > p->first;) {
        const step *earlier = plan_step(p, i);
        if (earlier->peer == s->peer && s->peer != NOBODY && s->follows == NO_STEP &&
            step_sends(earlier->kind) == step_sends(s->kind))
            s->follows = i;
        if (i < p->fenced_first)
            continue;
        bool waits = i < p->fenced_end || spans_overlap(earlier->from, to) ||
                     spans_overlap(earlier->with, to);
        waits |= written_by(earlier, &to);
        waits |= written_by(earlier, &from);
        waits |= written_by(earlier, &with);
        if (after_node_step && earlier->kind == STEP_NODE) {
            waits = true;
            after_node_step = false;
        }
        if (waits)
            wait_for(p, i);
    }
}

static int outer_rank(const group *g, int rank)
{
    if (g->places)
        return rank == g->replaced ? g->stand_in : g->members[g->places[rank]];
    return g->members ? g->members[rank] : ahead(g->first, rank, g->ranks);
}

static void add(plan *p, step s)
{
    if (p->end - p->first == p->step_room)
        p->steps = doubled(p, p->steps, &p->step_room, sizeof *p->steps);
    if (p->failed)
        return;
    for (const group *g = p->group; g && s.peer != NOBODY; g = g->outer)
        s.peer = outer_rank(g, s.peer);
    s.follows = NO_STEP;
    s.first_wait = p->wait_end;
    p->end++;
    *newest(p) = s;
    infer_order(p);
}

void plan_send(plan *p, int peer, span from)
{
    if (from.bytes)
        add(p, (step){.kind = STEP_SEND, .peer = peer, .from = from});
}

void plan_recv(plan *p, int peer, span to)
{
    if (to.bytes)
        add(p, (step){.kind = STEP_RECV, .peer = peer, .to = to});
}

void plan_signal(plan *p, int peer)
{
    add(p, (step){.kind = STEP_SIGNAL, .peer = peer});
}

void plan_await(plan *p, int peer)
{
    add(p, (step){.kind = STEP_AWAIT, .peer = peer});
}

void plan_contribute(plan *p, int peer, span from)
{
    if (from.bytes)
        add(p, (step){.kind = STEP_CONTRIBUTE, .peer = peer, .from = from});
}

void plan_combine(plan *p, int peer, span to, span own, operand_order order)
{
    if (to.bytes)
        add(p, (step){.kind = STEP_COMBINE,
                      .peer = peer,
                      .incoming_first = order == INCOMING_FIRST,
                      .to = to,
                      .from = own});
}

void plan_copy(plan *p, span to, span from)
{
    if (to.bytes && !spans_equal(to, from))
        add(p, (step){.kind = STEP_COPY, .peer = NOBODY, .to = to, .from = from});
}

void plan_reduce(plan *p, span to, span left, span right)
{
    if (to.bytes)
        add(p, (step){.kind = STEP_REDUCE, .peer = NOBODY, .to = to, .from = left, .with = right});
}

void plan_enclose(plan *p, span cell, span from)
{
    add(p, (step){.kind = STEP_ENCLOSE, .peer = NOBODY, .to = cell, .from = from});
}

/* A copy follows the sender's earlier messages too, since the label may make a receive of it. */
void plan_disclose(plan *p, int sender, span to, span cell)
{
    const bool fits = fits_cell(to.bytes, cell);
    add(p, (step){fits ? STEP_COPY : STEP_RECV, sender, .to = to,
                  .from = subspan(cell, LABEL_BYTES, fits ? to.bytes : 0), .with = cell,
                  .root = sender});
    if (fits && !p->failed)
        newest(p)->peer = NOBODY;
}

size_t *plan_table(plan *p, size_t count)
{
    p->failed |= !RESERVE(p->table, p->table_room, count);
    return p->failed ? NULL : p->table;
}

void plan_node(plan *p, collective which, int root, span to, span from)
{
    const step s = {STEP_NODE, NOBODY, .to = to, .from = from, .collective = which, .root = root};
    if (which == BARRIER || to.bytes || from.bytes)
        add(p, s);
}

void plan_fence(plan *p)
{
    if (p->end == p->fenced_end)
        return;
    p->fenced_first = p->fenced_end;
    p->fenced_end = p->end;
}
