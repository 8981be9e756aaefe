#include "node/rings.h"

#include "base/text.h"

#include <stdlib.h>
#include <time.h>

ring *ring_add(node *n)
{
    ring *const l = malloc(sizeof *l);
    const pool_ref ref = l ? pool_allocate(n->pool, RING_BYTES + PAGE_BYTES, MAY_GROW) : 0;
    if (!ref) {
        free(l);
        return NULL;
    }
    const pool_ref start = round_up(ref, PAGE_BYTES);
    *l = (ring){.base = node_address(n, start), .ref = start};
    ring **last = &n->rings; /* the oldest come first, since their pages exist */
    while (*last)
        last = &(*last)->next;
    return *last = l;
}

static bool is_drained(const ring *l)
{
    if (l->holdouts)
        return atomic_load(l->holdouts) == 0;
    for (int rank = 0; l->owner && rank < l->owner->ranks; rank++)
        if (atomic_load(&l->owner->peers[rank].box->finished) < l->last_use)
            return false;
    return true;
}

/* The readers of the rings may be waiting for the caller, and nobody can tell that from delay. */
static void limit_starvation(node *n, bool starved)
{
    enum { MOST_SECONDS = 5 };
    const time_t now = starved ? time(NULL) : 0;
    if (!starved || !n->starved_since)
        n->starved_since = now;
    if (now - n->starved_since > MOST_SECONDS) {
        complain("out of shared memory: a rank's share is used up, and the system grants no more "
                 "(see TUTTI_POOL)");
        abort();
    }
}

static ring *find_ring(node *n)
{
    ring *l = n->rings;
    while (l && !is_drained(l))
        l = l->next;
    if (!l)
        l = ring_add(n);
    limit_starvation(n, !l);
    return l;
}

bool ring_hold(channel *c, step_number now)
{
    node_lock(c->node);
    if (!c->ring || c->ring->owner != c)
        c->ring = find_ring(c->node);
    if (c->ring) {
        c->ring->owner = c;
        c->ring->last_use = now;
        c->ring->holdouts = NULL;
    }
    node_unlock(c->node);
    return c->ring;
}

void ring_leave(const channel *c, const atomic_int *holdouts)
{
    if (c->ring && c->ring->owner == c) {
        c->ring->holdouts = is_drained(c->ring) ? NULL : holdouts;
        c->ring->owner = NULL;
    }
}

void rings_forget(node *n, const atomic_int *holdouts)
{
    for (ring *l = n->rings; l; l = l->next)
        if (l->holdouts == holdouts)
            l->holdouts = NULL;
}

void rings_free(node *n)
{
    while (n->rings) {
        ring *const l = n->rings;
        n->rings = l->next;
        free(l);
    }
}
