/* The one flag protocol of the node path.
 *
 * The ranks of a communicator count the same numbered steps. In a step, a rank may publish one
 * message in its own outbox, for an audience that it names. When it has read all that it wants of
 * a step, it says so by raising its `finished` count. A writer looks at those counts only when it
 * needs a slot or ring space back, so a short message costs one cache line.
 *
 * A rank publishes in rising order of steps, and finishes in rising order. */
#pragma once

#include "node/node.h"

#include <stdatomic.h>

enum {
    SLOTS = 16,
    SLOT_BYTES = CACHE_LINE - sizeof(uint64_t),
    RING_BYTES = 512 << 10,
    /* Leaves room for a writer to be two messages ahead, wherever the ring wraps. */
    LARGEST_MESSAGE = RING_BYTES / 4,
};

typedef uint64_t step_number;

typedef struct {
    union {
        _Alignas(CACHE_LINE) char data[SLOT_BYTES];
        pool_ref in_ring;
    };
    _Atomic uint64_t stamp; /* twice the step, plus 1 if the message is in a ring */
} slot;

typedef struct {
    slot slots[SLOTS];
    _Alignas(2 * CACHE_LINE) _Atomic step_number finished;
} outbox;

typedef struct {
    const int *ranks;
    int count;
} audience;

typedef struct {
    outbox *box;
    step_number finished; /* as last seen */
} correspondent;

typedef struct {
    step_number step;
    audience readers;
    uint64_t ring_start;
} unread_message;

typedef struct channel {
    node *node;
    int ranks, rank;
    step_number last_step;
    correspondent *peers; /* by rank, this one included */
    uint64_t stamp;       /* of the message being written */

    /* A queue of what may still be read. Positions in the ring count up for ever. */
    unread_message unread[SLOTS];
    unsigned oldest, newest;
    uint64_t ring_end;
    struct ring *ring;
} channel;

/* Sets aside the numbers of the next steps, and returns the first. */
static inline step_number channel_steps(channel *c, size_t count)
{
    c->last_step += count;
    return c->last_step - count + 1;
}

/* Where to write this step's message, or NULL until earlier ones have been read. */
void *channel_try_claim(channel *c, step_number now, size_t bytes, audience readers);
/* Waits for that. */
void *channel_claim(channel *c, step_number now, size_t bytes, audience readers);
void channel_publish(channel *c);

bool channel_has(const channel *c, int writer, step_number now);
/* Waits for a message. It stays until this rank finishes the step. */
void *channel_await(const channel *c, int writer, step_number now);
/* Starts fetching a message that will be awaited among many. */
void channel_expect(const channel *c, int writer, step_number now);

static inline void channel_finish(channel *c, step_number now)
{
    atomic_store_explicit(&c->peers[c->rank].box->finished, now, memory_order_release);
}
