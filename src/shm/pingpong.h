/* Between two ranks, a message's memory can travel with it: the reader keeps it, and writes its own
 * next message there. Reading has just brought those lines to its core, so each crosses once for
 * a message and not twice. A rank that holds no ping-pong buffer borrows a buffer. */
#pragma once

#include "shm/node.h"

enum { PINGPONG_BYTES = 68 << 10, PINGPONGS_EACH = 2 };

typedef struct {
    pool_ref held[2 * PINGPONGS_EACH]; /* a stack, so that the warmest goes first */
    unsigned count;
    pool_ref arriving;               /* with the message of the current step */
    unsigned messages_before_making; /* 0: make none, or no more */
    pool_ref made;
} pingpongs;

/* For a channel of two ranks. */
pingpongs pingpongs_wanted(void);
/* 0 if this rank holds none. */
pool_ref pingpong_take(pingpongs *s, node *n);
/* With the node's lock, once both ranks have closed the channel. Ignores 0. */
void pingpongs_free(node *n, pool_ref made);

static inline void pingpong_keep_arrival(pingpongs *s)
{
    if (s->arriving)
        s->held[s->count++] = s->arriving;
    s->arriving = 0;
}
