/* All that the runner needs of point-to-point messages. The host embeds this in a structure of its
 * own, which knows the communicator and the tag. */
#pragma once

#include "base/basics.h"
#include "base/status.h"
#include "core/call.h"

/* The transport's handle. 0 is one that has ended. */
typedef uintptr_t transport_request;

typedef enum {
    SEND_PLAIN,
    SEND_CONFIRMING,  /* may wait until the receive of the last such send is posted */
    SEND_SYNCHRONOUS, /* ends only once its own receive is */
} send_mode;

/* Peers are numbered as in problem.h. Messages from one rank to another match in the order of
 * posting, and may be empty. Each returns STATUS_DONE or a failure. Only scripts block: in `wait`,
 * or in a send or receive that is given no place for its request. */
typedef struct transport {
    status (*send)(struct transport *, int peer, const void *from, size_t bytes, send_mode mode,
                   transport_request *);
    status (*receive)(struct transport *, int peer, void *to, size_t bytes, transport_request *);
    /* Sets to 0 those that have ended, well or not. None is 0 beforehand. For each of those it says
     * how many bytes of a receive's room were left unused. */
    status (*test)(struct transport *, transport_request *requests, size_t *unused, size_t count);
    /* Sets it to 0. */
    status (*wait)(struct transport *, transport_request *);
    /* Gives up a request after a failure. Its memory stays until the runner is destroyed. */
    void (*abandon)(struct transport *, transport_request);
    /* A script's node step. The messages that have been started move meanwhile. */
    status (*call_node)(struct transport *, call *);
} transport;
