/* Messages too long for a slot go in a ring in the writer's share of the pool. A process
 * has a few, and a channel keeps one until another needs it and all in it has been read.
 *
 * A channel never waits for another's readers while a new ring can be made. With threads or
 * nonblocking calls, those readers may be waiting for this very channel. */
#pragma once

#include "node/channel.h"

typedef struct ring {
    char *base;
    pool_ref ref;
    const channel *owner;
    step_number last_use;
    /* Once its channel is closed: how many ranks have yet to close theirs. */
    const atomic_int *holdouts;
    struct ring *next;
} ring;

/* Adds a free ring. The first is made at set-up, so that there is always one to wait for. */
ring *ring_add(node *n);
/* Makes c->ring the channel's own until all ranks finish this step. False if none is to be had. */
bool ring_hold(channel *c, step_number now);

/* These two need the node's lock. The channel is closing, and later all ranks have closed it. */
void ring_leave(const channel *c, const atomic_int *holdouts);
void rings_forget(node *n, const atomic_int *holdouts);

void rings_free(node *n);
