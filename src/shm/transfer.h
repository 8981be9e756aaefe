/* One rank's part in a call on the node path. An algorithm takes it a step at a time and never
 * waits, so the same code serves every form of a collective. */
#pragma once

#include "shm/stopwatch.h"

/* The largest element that the node path can reduce. */
enum { LARGEST_UNIT = 16 << 10 };
/* So that the rounds of a call can be counted. */
enum { SMALLEST_FRAGMENT = 256 };
enum { SCRATCH_BYTES = 2 * (LARGEST_MESSAGE + PAGE_BYTES) };

typedef enum { STALLED, MOVED, ENDED } progress;

typedef struct transfer transfer;

typedef struct shm_steps {
    /* Publishes the next message. NULL if what is sent depends on what is received. */
    progress (*send)(transfer *x);
    progress (*receive)(transfer *x);
    /* Ranks whose algorithms have the same number understand each other's messages. */
    unsigned protocol;
    bool lends; /* long blocks may be copied straight between the ranks' buffers */
    /* Where each sender decides for itself whether to lend: the steps that do the opposite. */
    const struct shm_steps *twin;
} shm_steps;

/* A byte among all that a rank sends to its neighbours. */
typedef struct {
    int partner, block;
    size_t offset;
} edge_cursor;

struct transfer {
    flow flow;
    const call *whole;
    channel_call call;
    const shm_steps *steps;
    size_t fragment;  /* 0: by the size of the block */
    size_t threshold; /* a block of this size is worth a copy through the kernel */
    bool is_sending, is_receiving;
    bool is_nonblocking; /* other ranks may be away, and this one may go away */
    size_t window;       /* see channel_claim */
    status outcome;
    stopwatch stopwatch;

    /* The algorithm's own. The counts begin at 0. */
    size_t sent, received; /* rounds */
    int stage, cursor;     /* within the round that is being received */
    size_t own_copied;
    char *scratch;           /* or NULL; given back at the end */
    char *claimed;           /* a message that takes several turns to write */
    char *offers;            /* this rank's first message, while its receivers may copy from it */
    bool resends;            /* what was offered has to be sent after all */
    bool withdraws;          /* it waits no longer for receivers to answer */
    uint64_t offered_at;     /* or 0, until it has had to wait for them */
    int offered, unfinished; /* senders */
    uint64_t has_more[LARGEST_TEAM / 64];
    struct { /* of a neighbourhood collective */
        edge_cursor next;
        int loops; /* that have been copied */
        bool has_offered;
        unsigned stalls, misses;
        uint64_t stalled_since;
    } edges;
    uint64_t is_missing[LARGEST_TEAM / 64];

    transfer *previous, *next; /* among the nonblocking calls */
};

/* Agreed: how much of a block of this size one round moves, in whole elements. 0 if not even one
 * fits. A `personal` message has that much for each other rank. */
size_t fragment_bytes(const transfer *x, size_t block_bytes, bool personal);

/* The same as the flow's way has it, for a sender that tells its receivers. */
size_t own_fragment_bytes(const transfer *x, size_t block_bytes, bool personal);

/* Otherwise a receiver needs nothing of a sender that has made an offer, and the offer holds up
 * neither its sender nor the sender's later calls for a receiver that is away. */
static inline bool transfer_may_await_others(const transfer *x)
{
    return !x->is_nonblocking || (x->flow.mutual && x->flow.team->node->always_progresses);
}

static inline size_t round_count(size_t block_bytes, size_t fragment)
{
    return block_bytes <= fragment ? 1 : divide_up(block_bytes, fragment);
}

static inline void *transfer_claim(transfer *x, size_t round, size_t bytes, audience readers)
{
    return channel_claim(&x->call, round, bytes, readers, x->window);
}

/* Whether this round's message has come from each of these ranks, for the flow's size. */
bool transfer_has_all(transfer *x, rank_span senders, size_t round);

/* Sets x->scratch, to SCRATCH_BYTES that begin a page. False without memory. */
bool transfer_get_scratch(transfer *x);
/* The same, but NULL, and the channel has failed, if there is none. */
char *transfer_scratch(transfer *x);

/* Ends a receiver's turn, in which it has read up to that round. */
progress transfer_end_round(transfer *x, size_t round, bool is_last);

/* Begins a call of the channel. The flow, the call and the parameters have been set. */
void transfer_begin(transfer *x, channel *c, const shm_steps *how);
/* Goes on with another algorithm, whose rounds follow those that all ranks have sent. */
void transfer_restart(transfer *x, const shm_steps *how);
/* Both return whether anything moved. */
bool transfer_send(transfer *x);
bool transfer_receive(transfer *x);

static inline bool transfer_has_ended(const transfer *x)
{
    return (!x->is_sending && !x->is_receiving) || x->call.channel->failure != STATUS_DONE;
}

/* Once it has ended. */
status transfer_conclude(transfer *x);
