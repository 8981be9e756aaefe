/* The one flag protocol of the node path.
 *
 * The ranks of a communicator count the same numbered steps. In a step, a rank may publish one
 * message in its own outbox, for an audience that it names. When it has read all that it wants of
 * a step, it says so by raising its `finished` count. A writer looks at those counts only when it
 * needs a slot or ring space back, so a short message costs one cache line.
 *
 * A rank publishes in rising order of steps, and finishes in rising order. */
#pragma once

#include "kernels/copy.h"
#include "node/shuttles.h"

#include <stdatomic.h>

enum {
    SLOTS = 16,
    SLOT_BYTES = CACHE_LINE - 2 * sizeof(uint64_t),
    RING_BYTES = 512 << 10,
    /* Leaves room for a writer to be two messages ahead, wherever the ring wraps. */
    LARGEST_MESSAGE = RING_BYTES / 4,
    FARTHEST = 3,
};

/* Blocks up to this size move in one round. */
#define BRIEF_BYTES (4 * KiB)

typedef uint64_t step_number;

typedef struct {
    union {
        char data[SLOT_BYTES];
        struct {
            pool_ref ref;
            size_t shuttle_bytes; /* 0 if it lies in a ring */
        } elsewhere;
    };
    uint64_t block_bytes;   /* as the writer sees the call */
    _Atomic uint64_t stamp; /* twice the step, plus 1 if the message is elsewhere */
} slot;
_Static_assert(sizeof(slot) == CACHE_LINE, "a short message and its flag travel as one line");

typedef struct {
    _Alignas(2 * CACHE_LINE) slot slots[SLOTS];
    _Alignas(2 * CACHE_LINE) _Atomic step_number finished;
    /* Hints for ranks that share a processor. */
    _Atomic step_number waiting_in;
    atomic_int processor;
} outbox;

typedef struct {
    const int *ranks;
    int count;
} audience;

typedef struct {
    outbox *box;
    step_number finished; /* as last seen */
    step_number emptied;  /* the last step of pairwise.c in which all has come from it */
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
    size_t block_bytes;   /* of the current call; every message repeats it */
    correspondent *peers; /* by rank, this one included */

    /* The message being written. */
    slot *writing;
    uint64_t stamp;
    pool_ref ref;
    size_t shuttle_bytes, ring_bytes;

    /* A queue of what may still be read. Positions in the ring count up for ever. */
    unread_message unread[SLOTS];
    unsigned oldest, newest;
    step_number clear_until; /* the slots of steps up to this one are known to be free */
    uint64_t ring_end;
    struct ring *ring;
    shuttles shuttles;

    unsigned long_messages;
    unsigned distance; /* up to FARTHEST: how often the readers' cores have lately seemed distant */
} channel;

/* Sets aside the numbers of the next steps, and returns the first. */
static inline step_number channel_steps(channel *c, size_t count)
{
    c->last_step += count;
    return c->last_step - count + 1;
}

/* Successive steps use distant lines, so that a reader's prefetcher leaves the next one alone. */
static inline slot *channel_slot(const channel *c, int rank, step_number now)
{
    return &c->peers[rank].box->slots[now * 7 % SLOTS];
}

/* Where to write this step's message, or NULL until earlier ones have been read. In a team of two,
 * the writer must not look at a message of up to SHUTTLE_BYTES again once it is published. */
void *channel_try_claim(channel *c, step_number now, size_t bytes, audience readers);
void *channel_wait_to_claim(channel *c, step_number now, size_t bytes, audience readers);
/* Readies the channel for the message after this step's, while there is time. */
void channel_look_ahead(channel *c, step_number now);

static inline void *channel_take_slot(channel *c, step_number now, audience readers)
{
    c->unread[c->newest++ % SLOTS] = (unread_message){now, readers, c->ring_end};
    c->stamp = 2 * now;
    c->writing = channel_slot(c, c->rank, now);
    return c->writing->data;
}

static inline void *channel_claim(channel *c, step_number now, size_t bytes, audience readers)
{
    if (bytes <= SLOT_BYTES && now <= c->clear_until)
        return channel_take_slot(c, now, readers);
    return channel_wait_to_claim(c, now, bytes, readers);
}

/* Where cores come in clusters, takes a look at how far away a rank's core is. Virtual processors
 * move, so the answer does too. */
void channel_sense_distance(channel *c, int rank);

static inline bool channel_is_distant(const channel *c)
{
    return c->distance > FARTHEST / 2;
}

static inline void channel_publish(channel *c)
{
    if (c->stamp & 1) {
        c->writing->elsewhere.ref = c->ref;
        c->writing->elsewhere.shuttle_bytes = c->shuttle_bytes;
    }
    c->writing->block_bytes = c->block_bytes;
    atomic_store_explicit(&c->writing->stamp, c->stamp, memory_order_release);
}

static inline bool channel_has(const channel *c, int writer, step_number now)
{
    const slot *const s = channel_slot(c, writer, now);
    return atomic_load_explicit(&s->stamp, memory_order_acquire) / 2 == now;
}

void channel_wait_for(const channel *c, int writer, step_number now);

/* Ends the process with a message, since the ranks would go on to count their steps differently. */
_Noreturn void channel_disagree(const channel *c, int writer, size_t block_bytes);

/* Waits for a message, and returns the size of a block as its writer sees the call. */
static inline size_t channel_await_size(const channel *c, int writer, step_number now)
{
    if (!channel_has(c, writer, now))
        channel_wait_for(c, writer, now);
    return channel_slot(c, writer, now)->block_bytes;
}

/* A message that has arrived. It stays until this rank finishes the step. */
static inline void *channel_read(channel *c, int writer, step_number now)
{
    slot *const s = channel_slot(c, writer, now);
    const uint64_t stamp = atomic_load_explicit(&s->stamp, memory_order_relaxed);
    if (!(stamp & 1))
        return s->data;
    char *const message = node_address(c->node, s->elsewhere.ref);
    if (s->elsewhere.shuttle_bytes && !c->shuttles.arriving) {
        /* This rank will write there next, so it takes the lines for good as it fetches them. */
        prefetch_to_write(message, smaller(s->elsewhere.shuttle_bytes, BRIEF_BYTES));
        c->shuttles.arriving = s->elsewhere.ref;
    }
    return message;
}

static inline void *channel_await(channel *c, int writer, step_number now)
{
    const size_t theirs = channel_await_size(c, writer, now);
    if (theirs != c->block_bytes)
        channel_disagree(c, writer, theirs);
    return channel_read(c, writer, now);
}

/* MPI wants equal sizes, but hosts let a block be shorter than its place, and programs send strings
 * so. That is harmless if the call is a single round on both sides. */
static inline size_t channel_await_shorter(const channel *c, int writer, step_number now)
{
    const size_t theirs = channel_await_size(c, writer, now);
    if (theirs != c->block_bytes && (theirs > c->block_bytes || c->block_bytes > BRIEF_BYTES))
        channel_disagree(c, writer, theirs);
    return theirs;
}

/* Starts fetching a message that will be awaited among many. */
static inline void channel_expect(const channel *c, int writer, step_number now)
{
    __builtin_prefetch(channel_slot(c, writer, now));
}

static inline void channel_finish(channel *c, step_number now)
{
    atomic_store_explicit(&c->peers[c->rank].box->finished, now, memory_order_release);
    shuttle_keep_arrival(&c->shuttles);
    /* Wins the next slot's line beforehand. A prefetch would often lose it again to a reader's. */
    if (c->stamp / 2 <= now && now < c->clear_until)
        *(volatile char *)channel_slot(c, c->rank, now + 1)->data = 0;
    if (c->ring_bytes || now >= c->clear_until)
        channel_look_ahead(c, now);
}
