/* One round of stream.c or fold.c, written out for packed buffers and a collective that is known at
 * compile time. Describing a flow costs more than such a call's whole latency.
 *
 * The messages are the same, so each rank may take either way. It suits blocks of up to EAGER_BYTES
 * in a team of up to FAN_IN ranks. */
#pragma once

#include "shm/flow.h"

ALWAYS_INLINE bool has_eager_form(collective which)
{
    const coll_traits *const t = traits_of(which);
    return which != ALLTOALLW && !t->by_edge && !(t->reduces && t->personal);
}

/* A call with equal blocks, on packed buffers. */
typedef struct {
    collective collective;
    const char *in; /* is `out` in a broadcast, and in place */
    char *out;
    size_t bytes; /* of a block; 0 only in a barrier */
    size_t unit;
    int root;
    bool in_place; /* only in a reduction */
    reduce_kernel *kernel;
} packed_call;

ALWAYS_INLINE bool eager_takes(const packed_call *p)
{
    return !p->in_place || p->collective == ALLREDUCE;
}

/* Packed blocks as MPI lists them. Without lists there is one, of one element. */
typedef struct {
    char *base;
    const int *counts, *places; /* in elements */
    size_t element_bytes;
} listed_blocks;

/* The v forms. A side that this rank does not use may hold anything. */
status eager_run_listed(team *t, collective which, int root, const listed_blocks *in,
                        const listed_blocks *out);

/* These two wait. They give NULL only if the channel has failed. */
char *eager_wait_to_claim(channel_call k, size_t bytes, audience readers);
message eager_wait_to_read(channel_call k, int sender);

ALWAYS_INLINE char *eager_claim(channel_call k, size_t bytes, audience readers)
{
    char *const data = channel_has_slot(k.channel, k.first, bytes)
                           ? channel_take_slot(k.channel, k.first, readers)
                           : eager_wait_to_claim(k, bytes, readers);
    if (data)
        OBSERVE(SHM_CLAIM, data, bytes, k.first, .readers = &readers, .slot = k.channel->writing);
    return data;
}

ALWAYS_INLINE message eager_read(channel_call k, int sender)
{
    channel_spin_for(&k, sender, k.first);
    const message m = channel_read_slot(&k, sender, k.first);
    return m.data ? m : eager_wait_to_read(k, sender);
}

ALWAYS_INLINE void copy_eagerly(char *to, const char *from, size_t bytes)
{
    if (bytes == sizeof(double))
        memcpy(to, from, sizeof(double)); /* NOLINT(*NonNullParamChecker): bytes have an address */
    else if (bytes && bytes <= SLOT_BYTES)
        copy_backwards(to, from, bytes);
    else if (bytes && to != from)
        copy_by_vectors(to, from, bytes);
}

ALWAYS_INLINE void fetch_eagerly(char *to, const char *message, size_t bytes)
{
    if (bytes > SLOT_BYTES)
        copy_shared(to, message, bytes);
    else
        copy_eagerly(to, message, bytes);
}

ALWAYS_INLINE const char *eager_send(team *t, const packed_call *b, channel_call k)
{
    const bool personal = traits_of(b->collective)->personal;
    const bool to_root = traits_of(b->collective)->direction == ALL_TO_ROOT;
    const size_t bytes = b->bytes * (personal ? (size_t)t->ranks - 1 : 1);
    const size_t before = personal ? b->bytes * (size_t)t->rank : bytes;
    const int first = to_root ? b->root : is_prefix_sum(b->collective) ? t->rank + 1 : 0;
    audience readers = team_ranks(t, first, to_root ? first + 1 : t->ranks);
    readers.includes_sender = b->collective == ALLREDUCE && t->rank > 1;
    char *const data = eager_claim(k, bytes, readers);
    if (!data)
        return NULL;
    copy_eagerly(data, b->in, before);
    if (personal)
        copy_eagerly(data + before, b->in + before + b->bytes, bytes - before);
    channel_publish(&k, b->bytes, false);
    return data;
}

/* Combines the blocks of the first `senders` ranks, of which there is at least one. */
ALWAYS_INLINE status eager_fold(channel_call k, const packed_call *b, const char *own, int senders)
{
    const char *left = NULL;
    for (int sender = 0; sender < senders; sender++) {
        const char *operand = own;
        if (sender != k.channel->rank) {
            const message m = eager_read(k, sender);
            if (m.data && message_block_bytes(m) != b->bytes)
                channel_refuse_size(k, sender, message_block_bytes(m), b->bytes);
            if (k.channel->failure != STATUS_DONE)
                return k.channel->failure;
            operand = m.data;
        }
        if (sender > 0)
            b->kernel(b->out, left, operand, b->bytes);
        left = sender > 0 ? b->out : operand;
    }
    if (senders == 1)
        copy_eagerly(b->out, left, b->bytes);
    return STATUS_DONE;
}

ALWAYS_INLINE status eager_receive(channel_call k, const packed_call *b, int sender, char *to)
{
    const bool personal = traits_of(b->collective)->personal;
    const int me = k.channel->rank;
    if (sender == me) {
        copy_eagerly(to, b->in + (personal ? (size_t)me * b->bytes : 0), b->bytes);
        return STATUS_DONE;
    }
    const message m = eager_read(k, sender);
    const size_t bytes = message_block_bytes(m);
    if (!m.data || bytes > b->bytes)
        return m.data ? STATUS_TRUNCATED : k.channel->failure;
    fetch_eagerly(to, m.data + (personal ? among_others(me, sender) * bytes : 0), bytes);
    return STATUS_DONE;
}

ALWAYS_INLINE status eager_run(team *t, const packed_call *b)
{
    channel *const c = &t->blocking;
    if (c->failure != STATUS_DONE)
        return c->failure;
    const bool from_root = traits_of(b->collective)->direction == ROOT_TO_ALL;
    const bool to_root = traits_of(b->collective)->direction == ALL_TO_ROOT;
    const bool at_root = t->rank == b->root;
    const channel_call k = channel_begin(c, b->collective, (unsigned)b->root, 0);
    const bool sends = is_prefix_sum(b->collective)
                           ? t->rank + 1 < t->ranks
                           : t->ranks > 1 && (from_root ? at_root : !to_root || !at_root);
    const char *const sent = sends ? eager_send(t, b, k) : b->in;
    status outcome = c->failure;
    if (outcome != STATUS_DONE)
        return outcome;
    if (from_root) {
        outcome = eager_receive(k, b, b->root, b->out);
    } else if (is_prefix_sum(b->collective)) {
        if (b->collective == SCAN || t->rank > 0)
            outcome = eager_fold(k, b, b->in, t->rank + (b->collective == SCAN));
    } else if (!to_root || at_root) {
        for (int sender = 0; t->ranks > 2 && sender < t->ranks; sender++)
            channel_expect(&k, sender, 0);
        /* In place, the sum of the first two operands would overwrite a later one. */
        if (collective_reduces(b->collective))
            outcome = eager_fold(k, b, b->in == b->out && t->rank > 1 ? sent : b->in, t->ranks);
        else
            for (int i = 0, sender = t->rank; i < t->ranks; i++) {
                const status one = eager_receive(
                    k, b, sender, b->bytes ? b->out + (size_t)sender * b->bytes : NULL);
                outcome = one != STATUS_DONE ? one : outcome;
                sender = sender + 1 < t->ranks ? sender + 1 : 0;
            }
    }
    channel_end(c);
    return outcome;
}
