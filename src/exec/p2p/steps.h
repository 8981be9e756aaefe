/* Starting and ending single steps: the messages, their temporaries and the local work. */
#pragma once

#include "core/call.h"
#include "exec/p2p/labels.h"
#include "exec/p2p/scratch_pool.h"
#include "exec/p2p/transport.h"
#include "plan/plan.h"

/* What the steps of the current run work with. */
typedef struct {
    transport *transport;
    scratch_pool scratch_pool;
    const buffer *areas[AREAS];
    const reducer *reducer;
    uint16_t *unconfirmed; /* by peer: messages sent, across runs; it wraps */
    /* For a plan with cells. */
    uint64_t heading;
    traffic seen;
    bool has_overflowed; /* a block was longer than its place */
} workspace;

/* A sender may be this far ahead of its receiver. The transport holds it back at twice as far, to
 * bound what the host must buffer. */
enum { MESSAGES_PER_CONFIRMATION = 512 };

/* Counts a message. */
static inline send_mode next_send_mode(workspace *w, int peer)
{
    return ++w->unconfirmed[peer] % MESSAGES_PER_CONFIRMATION ? SEND_PLAIN : SEND_CONFIRMING;
}

static inline bool step_discloses(const step *s)
{
    return s->with.bytes && s->kind != STEP_REDUCE;
}

/* The copy or receive that such a step comes to, once its cell has arrived. */
step step_by_label(workspace *w, const step *s);

/* These set *temporary if the message does not lie in the step's own span. A combine may receive
 * `early`, before the steps that it waits for have ended. */
status step_send(workspace *w, const step *s, bool is_paced, char **temporary,
                 transport_request *request);
status step_receive(workspace *w, const step *s, bool early, char **temporary,
                    transport_request *request);
/* Does what is left once the message, if any, has ended with so many bytes unused, and gives back
 * the temporary. */
status step_finish(workspace *w, const step *s, size_t unused, char **temporary);

static inline size_t message_bytes(const step *s)
{
    return step_sends(s->kind) ? s->from.bytes : s->to.bytes;
}
