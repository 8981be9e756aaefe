/* The runner's transport, over the host's sends and receives on Tutti's private communicator. */
#pragma once

#include "exec/neighbor/exchange.h"
#include "exec/p2p/run.h"
#include "mpi/comm/query.h"
#include "mpi/comm/window.h"
#include "select/survey.h"
#include "shm/team.h"

/* What the calls on one set of tags leave to those that follow. */
typedef struct {
    unsigned queries;
    survey alltoallv, alltoallw;
} sequence;

typedef struct {
    transport transport; /* first, so that its functions can find the rest */
    const address *peers;
    int peer_count;
    int tag, first_offset;
    sequence *sequence, own_sequence;
    runner *runner;
    exchange exchange; /* in its place, between neighbours */
    team *team;        /* for the node steps of blocking calls; or NULL */
    bool is_polled;    /* whoever waits for its calls keeps the host moving */
    bool must_yield;   /* cores are scarce, and the host would spin on one */
    bool must_watch;   /* no hook would run --timeout in the host's waits */

    /* Of the current call. */
    int offset;
    bool wants_full_blocks, has_failed;
    size_query query;

    struct pending_message *spare;
    send_window *windows; /* by peer; made on first use */
    /* A message that was received before its step: see messenger_peek. */
    struct {
        int peer; /* or NOBODY */
        transport_request request;
        char *data;
        size_t room, bytes;
    } early;
} messenger;

/* `first_offset` is one of the TAGS_ constants. */
void messenger_init(messenger *m, const address *peers, int peer_count, int tag, int first_offset);
/* Gives it other tags, between two calls. */
void messenger_turn_to(messenger *m, int first_offset, sequence *s);
/* Before each call. Where ranks pass on what they receive, a message must fill its room. After a
 * failure such a call sends empty messages, so that it fails at every rank that depends on this. */
void messenger_begin(messenger *m, collective which, bool wants_full_blocks);
/* Gives the length of the peer's next message, which its next receive then gets. Returns
 * STATUS_PENDING until it has come, unless it `waits`. */
status messenger_peek(messenger *m, int peer, size_t most, bool waits, size_t *bytes);
/* Makes a node step's call. `meanwhile` may be NULL. */
status messenger_call_node(messenger *m, call *within, const wait_callback *meanwhile);
/* Made on first use. NULL without memory. */
runner *messenger_runner(messenger *m);
/* One turn of a wait in which the host is being polled. */
void messenger_idle(const messenger *m);
void messenger_free(messenger *m);
