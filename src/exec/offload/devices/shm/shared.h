/* What the shm device keeps in the pool, where any rank of the group may act on it. Access to
 * its atomic words is sequentially consistent, unless their comments say otherwise. */
#pragma once

#include "exec/offload/device.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

/* A count, a mark of failure and the list of waiting triggers, in one word. See counter.c. Each
 * swap releases the data that it counts and the triggers that it lists, and acquires those of
 * others. */
typedef _Atomic uint64_t shared_counter;

/* What moves, and how it meets the window. */
typedef struct {
    pool_ref from;
    size_t bytes;
    pool_ref done;
    uint8_t action, operation, element;
} payload;

/* A posted operation. It belongs to the rank that last took it off a counter. */
typedef struct {
    pool_ref next;
    uint32_t threshold;
    bool failed, fills_window;
    uint8_t slot;
    int sender, receiver;
    payload payload;
    pool_ref mailbox; /* a signal's target; for a transfer, the sender's own for the receiver */
    size_t window_offset;
} trigger;

typedef struct {
    trigger trigger;
    atomic_bool spent; /* released once it is copied; its owner acquires that before reuse */
} posted_trigger;

typedef struct {
    /* Published by the signal that lets the sender's transfer fire. */
    pool_ref to, seed;
    pool_ref arrivals;
    bool seed_is_right;
    atomic_bool closed; /* its owner has given up. Read relaxed: it guards no data */

    /* A large transfer that has fired, cut into pieces for any rank to claim. Whoever holds a piece
     * keeps the transfer from ending, and so may read the rest. `unclaimed` is released after the
     * rest is written, and each claim acquires it. */
    alignas(CACHE_LINE) _Atomic uint64_t unclaimed; /* the first piece, and one past the last */
    atomic_uint unfinished; /* each piece's copy is released here, to whoever ends the last */
    payload payload;
    pool_ref next_held;
} shared_window;

/* Each rank has one for each peer. */
typedef struct {
    alignas(CACHE_LINE) shared_counter signals; /* from the peer */
    _Atomic pool_ref windows; /* the peer's WINDOW_SLOTS for this rank, from its first exposure */
    atomic_bool watched;      /* the peer may look at this rank's windows until it leaves */
    _Atomic uint64_t alarm;   /* for the peer to read, if this rank has failed. See alarm.c */
} mailbox;

/* One rank, as it runs operations for its group. */
typedef struct {
    pool *pool;
    int rank;
    pool_ref due;  /* triggers that it must run */
    pool_ref held; /* windows of other ranks' transfers, of which it holds the first piece */
} executor;

/* With a counter out of reach, there is no way to tell its owner of the failure. */
static inline void *reach(const executor *e, pool_ref ref)
{
    void *const address = pool_address(e->pool, ref);
    if (!address) {
        log_line("cannot map a further segment of the shared pool; try TUTTI_DEVICE=none");
        abort();
    }
    return address;
}
