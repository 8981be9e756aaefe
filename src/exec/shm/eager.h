/* One round of stream.c or fold.c, written out for packed buffers and a collective that is known at
 * compile time. Describing a flow costs more than such a call's whole latency. eager_call.h has the
 * same for other buffers, and for requests.
 *
 * The messages are the same, so each rank may take either way. It suits blocks of up to EAGER_BYTES
 * in a team of up to FAN_IN ranks. */
#pragma once

#include "shm/transfer.h"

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
    const reducer *users; /* in place of a kernel; or NULL */
} packed_call;

ALWAYS_INLINE bool eager_takes(const packed_call *p)
{
    return !p->in_place || p->collective == ALLREDUCE;
}

/* These two wait. They give NULL only if the channel has failed. */
char *eager_wait_to_claim(channel_call k, size_t bytes, audience readers);
message eager_wait_to_read(channel_call k, int sender);

/* With a `window` it does not wait, and is channel_claim. */
ALWAYS_INLINE char *eager_claim(channel_call k, size_t bytes, audience readers, size_t window)
{
    return window || channel_has_slot(k.channel, k.first, bytes)
               ? channel_claim(&k, 0, bytes, readers, window)
               : eager_wait_to_claim(k, bytes, readers);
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

ALWAYS_INLINE const char *eager_send(team *t, const packed_call *b, channel_call k, size_t window)
{
    const bool personal = traits_of(b->collective)->personal;
    const size_t bytes = b->bytes * (personal ? (size_t)t->ranks - 1 : 1);
    const size_t before = personal ? b->bytes * (size_t)t->rank : bytes;
    const rank_span receivers = receivers_from(b->collective, b->root, t->rank, t->ranks);
    audience readers = team_ranks(t, receivers.first, receivers.end);
    readers.includes_sender = b->collective == ALLREDUCE && t->rank > 1;
    char *const data = eager_claim(k, bytes, readers, window);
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
    const size_t stride = traits_of(b->collective)->personal ? b->bytes : 0;
    const char *left = NULL;
    for (int sender = 0; sender < senders; sender++) {
        const char *operand = own + (size_t)sender * stride;
        if (sender != k.channel->rank) {
            const message m = eager_read(k, sender);
            if (m.data && message_block_bytes(m) != b->bytes)
                channel_refuse_size(k, sender, message_block_bytes(m), b->bytes);
            if (k.channel->failure != STATUS_DONE)
                return k.channel->failure;
            operand = m.data + among_others(k.channel->rank, sender) * stride;
        }
        if (sender > 0 && b->users)
            combine(b->users, b->out, left, operand, b->bytes);
        else if (sender > 0)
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

/* `sent` is this rank's message, if it has one. */
ALWAYS_INLINE status eager_receive_all(channel_call k, const packed_call *b, const char *sent)
{
    const int ranks = k.channel->ranks, me = k.channel->rank;
    const rank_span senders = senders_to(b->collective, b->root, me, ranks);
    if (traits_of(b->collective)->direction == ROOT_TO_ALL)
        return eager_receive(k, b, b->root, b->out);
    for (int sender = 0; senders.end > 2 && sender < senders.end; sender++)
        channel_expect(&k, sender, 0);
    /* In place, the sum of the first two operands would overwrite a later one. */
    if (collective_reduces(b->collective) && senders.end)
        return eager_fold(k, b, b->in == b->out && me > 1 ? sent : b->in, senders.end);
    status outcome = STATUS_DONE;
    for (int i = 0, sender = me; i < senders.end; i++) {
        const status one =
            eager_receive(k, b, sender, b->bytes ? b->out + (size_t)sender * b->bytes : NULL);
        outcome = one != STATUS_DONE ? one : outcome;
        sender = sender + 1 < ranks ? sender + 1 : 0;
    }
    return outcome;
}

ALWAYS_INLINE status eager_run(team *t, const packed_call *b)
{
    channel *const c = &t->blocking;
    if (c->failure != STATUS_DONE)
        return c->failure;
    const channel_call k = channel_begin(c, b->collective, (unsigned)b->root, 0);
    const bool sends =
        has_others(receivers_from(b->collective, b->root, t->rank, t->ranks), t->rank);
    const char *const sent = sends ? eager_send(t, b, k, 0) : b->in;
    if (c->failure != STATUS_DONE)
        return c->failure;
    const status outcome = eager_receive_all(k, b, sent);
    channel_end(c);
    return outcome;
}
