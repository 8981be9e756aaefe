/* A network device and its groups. One lock guards them all, and the engine. */
#pragma once

#include "exec/offload/devices/network/engine.h"

#include <pthread.h>
#include <sys/queue.h>

/* One of the engine's counters. */
typedef struct loan {
    engine_counter *inner;
    uint64_t count; /* over all its uses */
    SLIST_ENTRY(loan) in_spares;
} loan;

struct counter {
    loan *loan; /* or NULL */
    device_group *group;
    uint64_t events;
    uint64_t awaited;  /* the highest threshold of a trigger */
    size_t unfinished; /* operations that will count on it */
    bool has_window;
    LIST_ENTRY(counter) in_group, in_busy;
};

struct window {
    engine_window *inner;
    counter *arrivals;
    LIST_ENTRY(window) in_group;
};

typedef struct {
    int process;
    uint32_t context;
    counter *signals;
} group_peer;

/* The start of a staging buffer's allocation. */
typedef struct block {
    struct block *next;
} block;

typedef enum { GROUP_SOUND, GROUP_FAULTY, GROUP_FAILED } group_health;

typedef struct {
    device device;
    engine *engine;
    engine_facts facts;
    int process;
    pthread_mutex_t lock;

    size_t unfinished;         /* at most the engine's depth */
    LIST_HEAD(, counter) busy; /* those that await operations */
    bool abandons;             /* a failed group has left operations in the engine */

    size_t counters_open;
    SLIST_HEAD(, loan) spares;
    size_t unpromised; /* spares that are in no group's reserve */

    size_t contexts, next_context;
    device_group *groups[MOST_CONTEXTS]; /* one that has failed stays until the end */
    atomic_uchar alarms[MOST_CONTEXTS];  /* written by peers; they guard no data */
} network;

struct device_group {
    network *network;
    uint32_t context;
    int rank, ranks;
    group_health health;      /* faulty: an operation has failed, and the peers are not yet told */
    size_t reserve, borrowed; /* of the engine's counters */
    LIST_HEAD(, counter) counters;
    LIST_HEAD(, window) windows;
    block *debris; /* staging that was given back after the failure */
    group_peer members[];
};

/* The counters for one round of any plan, which is all that a group needs to go on. For each peer,
 * two count the signals from and to it, two count transfers, and one is a gate. */
static inline size_t group_reserve(int ranks)
{
    enum { FOR_EACH_PEER = 5, BESIDES = 10 };
    return FOR_EACH_PEER * ((size_t)ranks - 1) + BESIDES;
}

/* All of these need the lock. */

device_group *group_create(network *n, int rank, int ranks);
void group_fail(device_group *g);
/* Nothing of it is under way, or the engine has stopped. */
void group_destroy(device_group *g);
/* Marks the groups whose operations have failed. */
void groups_take_failures(network *n);

static inline void group_note_fault(device_group *g)
{
    if (g && g->health == GROUP_SOUND)
        g->health = GROUP_FAULTY;
}

/* counter.c */
bool counters_reserve(device_group *g, size_t wanted);
/* After the last group. */
void counters_close(network *n);
status group_make_counter(device_group *g, counter **made);
/* Gives it one of the engine's, unless it has one. False if there is none for now. */
bool counter_borrow(counter *c);
/* One more operation will count on it. */
void counter_expect(counter *c);
void counter_advance(counter *c, uint64_t events);
/* Brings `events` up to date. */
void counter_refresh(counter *c);
void counter_destroy(counter *c);

status group_signal_counter(device_group *g, int peer, counter **found);
status group_expose(device_group *g, const exposure *x, window **exposed);
void group_hide(device_group *g, window *w);
status group_post(device_group *g, const device_operation *op);
