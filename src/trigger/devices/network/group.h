/* A network device and its groups. One lock guards them all, and the engine. */
#pragma once

#include "trigger/devices/network/engine.h"

#include <pthread.h>
#include <sys/queue.h>

struct counter {
    engine_counter *inner;
    device_group *group;
    uint64_t events;
    size_t unfinished; /* operations that will count on it */
    LIST_ENTRY(counter) in_group, in_busy;
};

struct window {
    engine_window *inner;
    LIST_ENTRY(window) in_group;
};

typedef struct {
    int process;
    uint32_t context;
    counter *signals;
} group_member;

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
    size_t counters_promised;  /* to the groups, for their signals */

    size_t contexts, next_context;
    device_group *groups[MOST_CONTEXTS]; /* one that has failed stays until the end */
    atomic_uchar alarms[MOST_CONTEXTS];  /* written by peers */
} network;

struct device_group {
    network *network;
    uint32_t context;
    int rank, ranks;
    group_health health; /* faulty: an operation has failed, and the peers are not yet told */
    LIST_HEAD(, counter) counters;
    LIST_HEAD(, window) windows;
    block *debris; /* staging that was given back after the failure */
    group_member members[];
};

/* All of these need the lock. */

device_group *group_create(network *n, int rank, int ranks);
void group_fail(device_group *g);
/* Nothing of it is under way, or the engine has stopped. */
void group_destroy(device_group *g);
/* Marks the groups whose operations have failed. */
void groups_take_failures(network *n);

status group_make_counter(device_group *g, counter **made);
status group_signal_counter(device_group *g, int peer, counter **found);
/* Brings `events` up to date. */
void counter_refresh(counter *c);
void counter_destroy(counter *c);

status group_expose(device_group *g, const exposure *x, window **exposed);
void group_hide(device_group *g, window *w);
status group_post(device_group *g, const device_operation *op);
