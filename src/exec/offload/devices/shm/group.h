/* A rank's private side of the shm device. */
#pragma once

#include "exec/offload/devices/shm/execute.h"

#include <pthread.h>
#include <sys/queue.h>

/* A pool allocation that holds a counter or a trigger. Its group keeps it for the next use. */
enum { CELL_BYTES = 2 * CACHE_LINE };
_Static_assert(sizeof(posted_trigger) <= CELL_BYTES, "a trigger must fit a cell");

struct counter {
    pool_ref ref;
    void *shared;
    uint64_t events;  /* when it was last read */
    counter *next;    /* among the group's spare or posted cells */
    counter *earlier; /* the cell made before it */

    /* If it counts shared work, in which this rank should take part. */
    bool watched;
    TAILQ_ENTRY(counter) in_watched;
    claim_end end;
    int peer;
    unsigned slot;
};
typedef counter cell;

typedef struct {
    pool_ref mailboxes; /* the peer's */
    pool_ref bell;      /* its process's */
    pool_ref windows;   /* this rank's, for the peer; 0 until the first is exposed */
    cell *signals;
    bool watching;
} neighbour;

typedef struct {
    device device;
    pool *pool;
    pool_ref bell; /* counts the alarms for any of its groups */
    pthread_mutex_t lock;
    STAILQ_HEAD(, device_group) departed; /* left, but still watched by a peer */
} shm;

struct device_group {
    shm *shm;
    executor executor;
    int ranks;
    pool_ref mailboxes_ref;
    mailbox *mailboxes;
    const _Atomic uint64_t *bell;
    uint64_t rings_heard;
    bool failed;
    cell *spare, *posted, *latest;
    TAILQ_HEAD(, counter) watched;
    STAILQ_ENTRY(device_group) in_departed;
    neighbour neighbours[];
};

#define WINDOWS_BYTES (WINDOW_SLOTS * sizeof(shared_window))

/* This rank's mailbox at a peer. */
static inline pool_ref mailbox_at(const device_group *g, int peer)
{
    return g->neighbours[peer].mailboxes + (size_t)g->executor.rank * sizeof(mailbox);
}

device_group *shm_join(device *d, int rank, int ranks, group_address *mine);
void shm_connect_group(device_group *g, const group_address *addresses);
void shm_leave(device_group *g);
/* At the end. Memory that a peer may still use goes with the pool. */
void shm_forget_departed(shm *s);

/* NULL if there is no room. */
cell *take_cell(device_group *g);
