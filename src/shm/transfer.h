/* One rank's part in a call on the node path. An algorithm takes it a step at a time and never
 * waits, so the same code serves every form of a collective. */
#pragma once

#include "shm/flow.h"

/* The largest element that the node path can reduce. */
enum { LARGEST_UNIT = 16 << 10 };

typedef enum { STALLED, MOVED, ENDED } progress;

typedef struct transfer transfer;

typedef struct {
    /* Publishes the next message. NULL if what is sent depends on what is received. */
    progress (*send)(transfer *x);
    progress (*receive)(transfer *x);
    /* Ranks whose algorithms have the same number understand each other's messages. */
    unsigned protocol;
    bool lends; /* long blocks may be copied straight between the ranks' buffers */
} node_algorithm;

extern const node_algorithm node_stream, node_single_copy, node_fold, node_sliced, node_direct_sum,
    node_tree_bcast, node_tree_sum, node_tree_allgather;

struct transfer {
    flow flow;
    const call *whole;
    channel_call call;
    const node_algorithm *algorithm;
    bool is_sending, is_receiving;
    bool is_nonblocking; /* other ranks may be away, and this one may go away */
    size_t window;       /* see channel_claim */
    status outcome;

    /* The algorithm's own. The counts begin at 0. */
    size_t sent, received; /* rounds */
    int stage, cursor;     /* within the round that is being received */
    size_t own_copied;
    char *scratch;           /* or NULL; freed at the end */
    char *offers;            /* this rank's first message, while its receivers may copy from it */
    bool resends;            /* what was offered has to be sent after all */
    bool withdraws;          /* it waits no longer for receivers to answer */
    int offered, unfinished; /* senders */
    uint64_t has_more[LARGEST_TEAM / 64];

    transfer *previous, *next; /* among the nonblocking calls */
};

/* Agreed: how much of a block of this size one round moves, in whole elements. 0 if not even one
 * fits. A `personal` message has that much for each other rank. */
size_t fragment_bytes(const transfer *x, size_t block_bytes, bool personal);

static inline size_t round_count(size_t block_bytes, size_t fragment)
{
    return block_bytes <= fragment ? 1 : divide_up(block_bytes, fragment);
}

static inline void *transfer_claim(transfer *x, size_t round, size_t bytes, audience readers)
{
    return channel_claim(&x->call, round, bytes, readers, x->window);
}

/* Whether this round's message has come from each of these ranks, for the flow's size. */
bool transfer_has_all(transfer *x, rank_range senders, size_t round);

/* NULL, and the channel has failed, if there is no memory. */
char *transfer_scratch(transfer *x, size_t bytes);

/* Begins a call of the channel. The flow has been described. */
void transfer_begin(transfer *x, channel *c, const node_algorithm *how);
/* Both return whether anything moved. */
bool transfer_send(transfer *x);
bool transfer_receive(transfer *x);

static inline bool transfer_has_ended(const transfer *x)
{
    return (!x->is_sending && !x->is_receiving) || x->call.channel->failure != STATUS_DONE;
}

/* Once it has ended. */
status transfer_conclude(transfer *x);
