/* Joining and leaving. Until a group is used, it has only a cache line for each peer. */
#include "exec/offload/devices/shm/group.h"

#include "exec/offload/devices/shm/counter.h"

#include <string.h>

static void reclaim_spent(device_group *g)
{
    for (cell **link = &g->posted, *c; (c = *link);) {
        const posted_trigger *const t = c->shared;
        if (atomic_load_explicit(&t->spent, memory_order_acquire)) {
            *link = c->next;
            c->next = g->spare;
            g->spare = c;
        } else {
            link = &c->next;
        }
    }
}

static cell *make_cell(device_group *g)
{
    cell *const c = calloc(1, sizeof *c);
    const pool_ref ref = c ? pool_allocate(g->shm->pool, CELL_BYTES, MAY_GROW) : 0;
    if (ref && counter_can_link(ref)) {
        *c = (cell){.ref = ref, .shared = reach(&g->executor, ref), .earlier = g->latest};
        return g->latest = c;
    }
    if (ref)
        pool_free(g->shm->pool, ref, CELL_BYTES);
    free(c);
    return NULL;
}

cell *take_cell(device_group *g)
{
    if (!g->spare)
        reclaim_spent(g);
    cell *const c = g->spare;
    if (!c)
        return make_cell(g);
    g->spare = c->next;
    return c;
}

static bool is_watched(const device_group *g)
{
    for (int peer = 0; peer < g->ranks; peer++)
        if (atomic_load(&g->mailboxes[peer].watched))
            return true;
    return false;
}

static void free_group(device_group *g)
{
    for (int peer = 0; peer < g->ranks; peer++)
        if (g->neighbours[peer].windows)
            pool_free(g->shm->pool, g->neighbours[peer].windows, WINDOWS_BYTES);
    pool_free(g->shm->pool, g->mailboxes_ref, (size_t)g->ranks * sizeof(mailbox));
    free(g);
}

static void free_or_queue(shm *s, device_group *g)
{
    if (is_watched(g))
        STAILQ_INSERT_TAIL(&s->departed, g, in_departed);
    else
        free_group(g);
}

/* Looks at a few only, so that leaving many groups ahead of a peer takes linear time. */
static void sweep_departed(shm *s, device_group *another)
{
    pthread_mutex_lock(&s->lock);
    for (int tries = 0; tries < 4 && !STAILQ_EMPTY(&s->departed); tries++) {
        device_group *const g = STAILQ_FIRST(&s->departed);
        STAILQ_REMOVE_HEAD(&s->departed, in_departed);
        free_or_queue(s, g);
    }
    if (another)
        free_or_queue(s, another);
    pthread_mutex_unlock(&s->lock);
}

void shm_forget_departed(shm *s)
{
    for (device_group *g = STAILQ_FIRST(&s->departed), *next; g; g = next) {
        next = STAILQ_NEXT(g, in_departed);
        if (is_watched(g))
            free(g);
        else
            free_group(g);
    }
}

device_group *shm_join(device *d, int rank, int ranks, group_address *mine)
{
    shm *const s = (shm *)d;
    sweep_departed(s, NULL);
    const size_t bytes = (size_t)ranks * sizeof(mailbox);
    device_group *const g = calloc(1, sizeof *g + (size_t)ranks * sizeof(neighbour));
    if (!g || !(g->mailboxes_ref = pool_allocate(s->pool, bytes, MAY_GROW))) {
        free(g);
        return NULL;
    }
    g->shm = s;
    g->executor = (executor){.pool = s->pool, .rank = rank};
    g->ranks = ranks;
    TAILQ_INIT(&g->watched);
    g->mailboxes = memset(reach(&g->executor, g->mailboxes_ref), 0, bytes);
    g->bell = reach(&g->executor, s->bell);
    g->rings_heard = atomic_load(g->bell);
    *mine = (group_address){{g->mailboxes_ref, s->bell}};
    return g;
}

void shm_connect_group(device_group *g, const group_address *addresses)
{
    for (int peer = 0; peer < g->ranks; peer++)
        g->neighbours[peer] =
            (neighbour){.mailboxes = addresses[peer].words[0], .bell = addresses[peer].words[1]};
}

static void free_handles(device_group *g)
{
    for (cell *c = g->latest, *earlier; c; c = earlier) {
        earlier = c->earlier;
        free(c);
    }
    for (int peer = 0; peer < g->ranks; peer++)
        free(g->neighbours[peer].signals);
}

void shm_leave(device_group *g)
{
    if (g->failed) { /* its part of the pool goes with the pool */
        free_handles(g);
        free(g);
        return;
    }
    for (const cell *c = g->latest; c; c = c->earlier)
        pool_free(g->shm->pool, c->ref, CELL_BYTES);
    free_handles(g);
    for (int peer = 0; peer < g->ranks; peer++)
        if (g->neighbours[peer].watching)
            atomic_store(&((mailbox *)reach(&g->executor, mailbox_at(g, peer)))->watched, false);
    sweep_departed(g->shm, g);
}
