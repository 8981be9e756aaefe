/* The device's functions, for any engine. */
#include "exec/offload/devices/network/group.h"

#include <stdlib.h>
#include <string.h>

/* In more pieces than this, a buffer is better sent by the host. */
enum { MOST_FRAGMENTS = 4096 };

typedef struct {
    engine_address address;
    uint64_t abilities; /* their digest */
} network_contact;
_Static_assert(sizeof(network_contact) == sizeof(device_address), "an address is copied whole");

/* FNV-1a. */
static uint64_t digest_of(const engine_abilities *a)
{
    uint64_t digest = 14695981039346656037U;
    for (size_t i = 0; i < sizeof *a; i++)
        digest = (digest ^ ((const unsigned char *)a)[i]) * 1099511628211U;
    return digest;
}

static void close_network(device *d)
{
    network *const n = (network *)d;
    engine_stop(n->engine, n->abandons || n->unfinished);
    for (size_t context = 0; context < n->contexts; context++)
        if (n->groups[context])
            group_destroy(n->groups[context]);
    counters_close(n);
    engine_close(n->engine);
    pthread_mutex_destroy(&n->lock);
    free(n);
}

static device *open_network(const device_setup *setup, device_address *mine, error_text *why)
{
    network *const n = calloc(1, sizeof *n);
    if (!n)
        set_error(why, "out of memory");
    if (!n || !(n->engine = engine_open(setup, n->alarms, &n->facts, why))) {
        free(n);
        return NULL;
    }
    pthread_mutex_init(&n->lock, NULL);
    if (n->facts.depth < SMALLEST_DEPTH) {
        set_error(why, "its queue has room for %zu operations of each rank", n->facts.depth);
        close_network(&n->device);
        return NULL;
    }
    n->process = setup->process;
    n->device.functions = &tutti_device;
    n->device.limits = (device_limits){
        .largest_message = n->facts.abilities.largest_message,
        .largest_atomic = n->facts.abilities.largest_message,
        .fragments = MOST_FRAGMENTS,
        .triggers = n->facts.depth - divide_up(n->facts.depth, 8),
        .largest_staged = SIZE_MAX,
        .aligns = true,
        .spans_nodes = true,
    };
    const network_contact contact = {n->facts.address, digest_of(&n->facts.abilities)};
    memcpy(mine, &contact, sizeof contact);
    return &n->device;
}

static bool connect_network(device *d, const device_address *addresses, int processes,
                            error_text *why)
{
    network *const n = (network *)d;
    const uint64_t abilities = digest_of(&n->facts.abilities);
    engine_address *const all = malloc((size_t)processes * sizeof *all);
    bool usable = all || set_error(why, "out of memory");
    for (int process = 0; all && usable && process < processes; process++) {
        network_contact contact;
        memcpy(&contact, &addresses[process], sizeof contact);
        all[process] = contact.address;
        if (contact.abilities != abilities)
            usable = set_error(why, "it has %s, and rank %d has another network or other limits",
                               n->facts.abilities.name, process);
    }
    if (usable)
        n->contexts = smaller(engine_connect(n->engine, all, processes, why), MOST_CONTEXTS);
    free(all);
    return n->contexts > 0;
}

static size_t atomic_elements(const device *d, operation op, element type)
{
    return ((const network *)d)->facts.abilities.atomic_elements[op][type];
}

/* ---- Groups ---- */

#define LOCKED(network, statement)                      \
    do {                                                \
        pthread_mutex_t *const held = &(network)->lock; \
        pthread_mutex_lock(held);                       \
        statement;                                      \
        pthread_mutex_unlock(held);                     \
    } while (0)

static device_group *join(device *d, int rank, int ranks, group_address *mine)
{
    network *const n = (network *)d;
    device_group *g;
    LOCKED(n, g = group_create(n, rank, ranks));
    if (g)
        *mine = (group_address){{(uint64_t)n->process, g->context}};
    return g;
}

static void connect_group(device_group *g, const group_address *addresses)
{
    for (int peer = 0; peer < g->ranks; peer++) {
        g->members[peer].process = (int)addresses[peer].words[0];
        g->members[peer].context = (uint32_t)addresses[peer].words[1];
    }
}

static void leave(device_group *g)
{
    LOCKED(g->network, if (g->health != GROUP_FAILED) group_destroy(g));
}

static void fail(device_group *g)
{
    LOCKED(g->network, group_fail(g));
}

static bool progress(device_group *g)
{
    network *const n = g->network;
    pthread_mutex_lock(&n->lock);
    groups_take_failures(n);
    const bool sound = g->health == GROUP_SOUND && !n->alarms[g->context];
    pthread_mutex_unlock(&n->lock);
    return sound;
}

/* ---- Memory. Engines reach any of it, once it is in a window or an operation. ---- */

static status allocate(device_group *g, size_t bytes, region *r)
{
    (void)g;
    char *const start = aligned_alloc(CACHE_LINE, CACHE_LINE + round_up(bytes, CACHE_LINE));
    if (!start)
        return STATUS_NO_MEMORY;
    *r = (region){.address = start + CACHE_LINE, .bytes = bytes};
    return STATUS_DONE;
}

static void free_region(device_group *g, const region *r)
{
    block *const b = (void *)(r->address - CACHE_LINE);
    bool failed;
    LOCKED(g->network, failed = g->health == GROUP_FAILED);
    if (failed) {
        b->next = g->debris;
        g->debris = b;
    } else {
        free(b);
    }
}

/* ---- Counters, windows and operations ---- */

static status make_counter(device_group *g, counter **made)
{
    status outcome;
    LOCKED(g->network, outcome = group_make_counter(g, made));
    return outcome;
}

static status signal_counter(device_group *g, int peer, counter **found)
{
    status outcome;
    LOCKED(g->network, outcome = group_signal_counter(g, peer, found));
    return outcome;
}

/* Failures are not counted: `progress` reports them, and the whole group fails. */
static tally read_counter(device_group *g, counter *c)
{
    pthread_mutex_lock(&g->network->lock);
    counter_refresh(c);
    const tally t = {.events = c->events};
    pthread_mutex_unlock(&g->network->lock);
    return t;
}

static void free_counter(device_group *g, counter *c)
{
    LOCKED(g->network, counter_destroy(c));
}

static status expose(device_group *g, const exposure *x, window **exposed)
{
    status outcome;
    LOCKED(g->network, outcome = group_expose(g, x, exposed));
    return outcome;
}

static void hide(device_group *g, window *w)
{
    LOCKED(g->network, group_hide(g, w));
}

static status post(device_group *g, const device_operation *op)
{
    status outcome;
    LOCKED(g->network, outcome = group_post(g, op));
    return outcome;
}

const device_functions tutti_device = {
    .open = open_network,
    .connect = connect_network,
    .close = close_network,
    .atomic_elements = atomic_elements,
    .join = join,
    .connect_group = connect_group,
    .leave = leave,
    .fail = fail,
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
