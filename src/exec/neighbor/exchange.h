/* Runs one neighbourhood collective over a transport, with at most one envelope for each partner.
 * It never waits. */
#pragma once

#include "algorithms/catalogue.h"
#include "core/call.h"
#include "exec/p2p/scratch_pool.h"
#include "exec/p2p/transport.h"

typedef struct {
    const call *call;
    const method *method;
    bool confirms; /* see transport.h */
    /* Agreed: the edges within this node, loops included, are served in shared memory. */
    bool leaves_node;
} exchange_terms;

/* All zeros is idle. It keeps its memory from call to call. */
typedef struct {
    transport *transport;
    exchange_terms terms;
    status outcome, failure; /* the first is told at the end, and the second at once */
    const char *block;       /* the latest that was packed; or NULL */
    scratch_pool scratch_pool;
    /* The messages under way. */
    struct flight *flights;
    transport_request *requests;
    size_t *unused;
    size_t count, flight_room, request_room, unused_room;
    struct borrowed *borrowed;
} exchange;

/* Both return STATUS_PENDING until it has ended. If `failure` is then set, the messages of later
 * calls no longer match. */
status exchange_start(exchange *e, transport *t, const exchange_terms *terms);
status exchange_advance(exchange *e);
/* Gives up its messages, which must reach no memory from here on. */
void exchange_cancel(exchange *e);
/* Not while it is pending. */
void exchange_free(exchange *e);
