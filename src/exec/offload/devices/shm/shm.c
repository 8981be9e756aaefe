#include "exec/offload/devices/shm/shm.h"

#include "exec/offload/devices/shm/alarm.h"
#include "exec/offload/devices/shm/counter.h"
#include "exec/offload/devices/shm/group.h"

#include <string.h>

#define LARGEST_IN_POOL (64 * MiB)
enum { TRIGGERS = 4096, MOST_FRAGMENTS = 1 << 22 /* a counter is narrow */ };

static device *open_shm(const device_setup *setup, device_address *mine, error_text *why)
{
    shm *const s = setup->pool ? calloc(1, sizeof *s) : NULL;
    if (!s || !(s->bell = pool_allocate(setup->pool, CACHE_LINE, WITHIN_SHARE))) {
        free(s);
        set_error(why, "%s", setup->pool ? "out of memory" : "the node has no shared pool");
        return NULL;
    }
    memset(pool_address(setup->pool, s->bell), 0, CACHE_LINE);
    s->device.functions = &shm_device;
    s->device.limits = (device_limits){
        .largest_message = SIZE_MAX,
        .largest_atomic = SIZE_MAX,
        .fragments = MOST_FRAGMENTS,
        .triggers = TRIGGERS,
        .smallest_attached = SIZE_MAX,
        .largest_staged = LARGEST_IN_POOL,
        .seeds = true,
    };
    s->pool = setup->pool;
    STAILQ_INIT(&s->departed);
    pthread_mutex_init(&s->lock, NULL);
    *mine = (device_address){{0}};
    return &s->device;
}

/* The pool connects the ranks already. */
static bool connect_shm(device *d, const device_address *addresses, int processes, error_text *why)
{
    (void)d, (void)addresses, (void)processes, (void)why;
    return true;
}

static void close_shm(device *d)
{
    shm *const s = (shm *)d;
    shm_forget_departed(s);
    pthread_mutex_destroy(&s->lock);
    free(s);
}

static size_t atomic_elements(const device *d, operation op, element type)
{
    (void)d;
    return reduce_kernel_for(op, type) ? SIZE_MAX : 0;
}

/* Every buffer is staged in the pool, where any rank can reach it whatever the kernel allows. A
 * region's handle is its place there. */
static status allocate(device_group *g, size_t bytes, region *r)
{
    *r = (region){.bytes = bytes, .handle = pool_allocate(g->shm->pool, bytes, MAY_GROW)};
    r->address = r->handle ? reach(&g->executor, r->handle) : NULL;
    return r->address ? STATUS_DONE : STATUS_NO_MEMORY;
}

/* After a failure, other ranks may still write there. */
static void free_region(device_group *g, const region *r)
{
    if (!g->failed)
        (r->bytes > MiB ? pool_release : pool_free)(g->shm->pool, r->handle, r->bytes);
}

static pool_ref ref_of(position p)
{
    return p.region ? p.region->handle + p.offset : 0;
}

static status make_counter(device_group *g, counter **made)
{
    counter *const c = *made = take_cell(g);
    if (!c)
        return STATUS_NO_MEMORY;
    c->events = 0;
    atomic_store_explicit((shared_counter *)c->shared, 0, memory_order_relaxed);
    return STATUS_DONE;
}

static status signal_counter(device_group *g, int peer, counter **found)
{
    neighbour *const n = &g->neighbours[peer];
    if (!n->signals && (n->signals = calloc(1, sizeof *n->signals)))
        n->signals->shared = &g->mailboxes[peer].signals;
    *found = n->signals;
    return n->signals ? STATUS_DONE : STATUS_NO_MEMORY;
}

static tally read_counter(device_group *g, counter *c)
{
    (void)g;
    const tally t = counter_read(c->shared, c->events);
    c->events = t.events;
    return t;
}

/* The oldest work comes first in the list, and is usually the first to go. */
static void watch(device_group *g, counter *c, int peer, unsigned slot, claim_end end)
{
    TAILQ_INSERT_TAIL(&g->watched, c, in_watched);
    c->watched = true;
    c->end = end;
    c->peer = peer;
    c->slot = slot;
}

static void free_counter(device_group *g, counter *c)
{
    if (c->watched)
        TAILQ_REMOVE(&g->watched, c, in_watched);
    c->watched = false;
    c->next = g->spare;
    g->spare = c;
}

static status expose(device_group *g, const exposure *x, window **exposed)
{
    neighbour *const n = &g->neighbours[x->sender];
    if (!n->windows) {
        if (!(n->windows = pool_allocate(g->shm->pool, WINDOWS_BYTES, MAY_GROW)))
            return STATUS_NO_MEMORY;
        memset(reach(&g->executor, n->windows), 0, WINDOWS_BYTES);
        mailbox *const theirs = reach(&g->executor, mailbox_at(g, x->sender));
        atomic_store(&theirs->windows, n->windows);
    }
    shared_window *const w = (shared_window *)reach(&g->executor, n->windows) + x->slot;
    w->to = ref_of(x->at);
    w->seed = x->seed.region ? ref_of(x->seed) : w->to;
    w->seed_is_right = x->seed_is_right;
    w->arrivals = x->arrivals->ref;
    if (is_shared_work(x->bytes))
        watch(g, x->arrivals, x->sender, x->slot, FROM_FRONT);
    *exposed = (window *)w;
    return STATUS_DONE;
}

static void hide(device_group *g, window *w)
{
    (void)g, (void)w;
}

/* The receiver cannot have left, as it still awaits this transfer. From now on it keeps its
 * windows until this rank has left too. */
static void watch_as_sender(device_group *g, const device_operation *op)
{
    neighbour *const n = &g->neighbours[op->peer];
    if (!n->watching)
        atomic_store(&((mailbox *)reach(&g->executor, mailbox_at(g, op->peer)))->watched, true);
    n->watching = true;
    watch(g, op->done, op->peer, op->slot, FROM_BACK);
}

static status post(device_group *g, const device_operation *op)
{
    cell *const c = take_cell(g);
    if (!c)
        return STATUS_NO_MEMORY;
    c->next = g->posted;
    g->posted = c;

    posted_trigger *const posted = c->shared;
    atomic_store_explicit(&posted->spent, false, memory_order_relaxed);
    posted->trigger = (trigger){
        .fills_window = op->fills_window,
        .slot = (uint8_t)op->slot,
        .sender = g->executor.rank,
        .receiver = op->peer,
        .payload = {ref_of(op->from), op->bytes, op->done->ref, (uint8_t)op->action,
                    (uint8_t)op->operation, (uint8_t)op->element},
        .mailbox = op->action == ACTION_SIGNAL
                       ? mailbox_at(g, op->peer)
                       : g->mailboxes_ref + (size_t)op->peer * sizeof(mailbox),
        .window_offset = op->window_offset,
    };
    if (op->fills_window && is_shared_work(op->bytes))
        watch_as_sender(g, op);
    if (op->when)
        counter_await(&g->executor, op->when->shared, c->ref, op->threshold);
    else
        g->executor.due = c->ref;
    execute_due(&g->executor);
    return STATUS_DONE;
}

static bool help(device_group *g, claim_end end)
{
    for (const counter *c = TAILQ_FIRST(&g->watched); c; c = TAILQ_NEXT(c, in_watched)) {
        if (c->end != end)
            continue;
        const pool_ref windows = end == FROM_FRONT ? g->neighbours[c->peer].windows
                                                   : atomic_load(&g->mailboxes[c->peer].windows);
        /* A receiver that has ended may have taken its segment of the pool with it. */
        shared_window *const all = windows ? pool_address(g->shm->pool, windows) : NULL;
        if (all && execute_piece(&g->executor, all + c->slot, end))
            return true;
    }
    return false;
}

/* Leaves no piece unclaimed, since the rank may go away. */
static bool progress(device_group *g)
{
    while (execute_held(&g->executor) || help(g, FROM_FRONT) || help(g, FROM_BACK))
        continue;
    return !shm_hears_alarm(g);
}

const device_functions shm_device = {
    .open = open_shm,
    .connect = connect_shm,
    .close = close_shm,
    .atomic_elements = atomic_elements,
    .join = shm_join,
    .connect_group = shm_connect_group,
    .leave = shm_leave,
    .fail = shm_fail,
    .allocate = allocate,
    .free = free_region,
    .make_counter = make_counter,
    .signal_counter = signal_counter,
    .read_counter = read_counter,
    .free_counter = free_counter,
    .expose = expose,
    .hide = hide,
    .post = post,
    .progress = progress,
};
