/* One round of an exchange, written out for packed buffers and a collective that is known at
 * compile time. Describing a flow costs more than such a call's whole latency.
 *
 * Its messages are those of exchange.c, so each rank may take either way. It suits blocks of up
 * to BRIEF_BYTES in a team of up to FAN_IN ranks. */
#pragma once

#include "call/problem.h"
#include "kernels/reduce.h"
#include "node/team.h"

#include <string.h>

static inline bool is_prefix_sum(collective which)
{
    return which == SCAN || which == EXSCAN;
}

static inline bool has_brief_form(collective which)
{
    return which == BARRIER || which == BCAST || which == REDUCE || which == ALLREDUCE ||
           which == GATHER || which == SCATTER || which == ALLGATHER || which == ALLTOALL ||
           is_prefix_sum(which);
}

typedef struct {
    collective collective;
    const char *in; /* may be `out` in a broadcast or an allreduce */
    char *out;
    size_t bytes; /* 0 only in a barrier */
    int root;
    reduce_kernel *kernel;
} brief;

ALWAYS_INLINE void copy_briefly(char *to, const char *from, size_t bytes)
{
    if (bytes == sizeof(double))
        memcpy(to, from, sizeof(double));
    else if (bytes && to != from)
        copy_shared(to, from, bytes);
}

ALWAYS_INLINE const char *brief_give(team *t, const brief *b, step_number now)
{
    channel *const c = &t->blocking;
    const bool personal = b->collective == SCATTER || b->collective == ALLTOALL;
    const bool to_root = b->collective == REDUCE || b->collective == GATHER;
    const size_t bytes = b->bytes * (personal ? (size_t)t->ranks - 1 : 1);
    const size_t before = personal ? b->bytes * (size_t)t->rank : bytes;
    const int first = to_root ? b->root : is_prefix_sum(b->collective) ? t->rank + 1 : 0;
    char *const message =
        channel_claim(c, now, bytes, team_ranks(t, first, to_root ? first + 1 : t->ranks));
    copy_briefly(message, b->in, before);
    if (personal)
        copy_briefly(message + before, b->in + before + b->bytes, bytes - before);
    channel_publish(c);
    return message;
}

/* Combines the blocks of the first `givers` ranks, of which there is at least one. */
ALWAYS_INLINE void brief_fold(channel *c, const brief *b, step_number now, const char *own,
                              int givers)
{
    const char *left = c->rank == 0 ? own : channel_await(c, 0, now);
    for (int giver = 1; giver < givers; giver++, left = b->out)
        b->kernel(b->out, left, giver == c->rank ? own : channel_await(c, giver, now), b->bytes);
    if (givers == 1)
        copy_briefly(b->out, left, b->bytes);
}

ALWAYS_INLINE void brief_take(channel *c, const brief *b, step_number now, int giver, char *to)
{
    const bool personal = b->collective == SCATTER || b->collective == ALLTOALL;
    const bool own = giver == c->rank;
    const size_t bytes = own ? b->bytes : channel_await_shorter(c, giver, now);
    const char *const from = own ? b->in : channel_read(c, giver, now);
    copy_briefly(to, from + (personal ? (size_t)(c->rank - (c->rank > giver)) * bytes : 0), bytes);
}

ALWAYS_INLINE void brief_run(team *t, const brief *b)
{
    channel *const c = &t->blocking;
    const bool from_root = b->collective == BCAST || b->collective == SCATTER;
    const bool to_root = b->collective == REDUCE || b->collective == GATHER;
    const bool at_root = t->rank == b->root;
    const step_number now = channel_steps(c, 1);
    c->block_bytes = b->bytes;
    const bool gives = is_prefix_sum(b->collective)
                           ? t->rank + 1 < t->ranks
                           : t->ranks > 1 && (from_root ? at_root : !to_root || !at_root);
    const char *const given = gives ? brief_give(t, b, now) : b->in;
    if (from_root) {
        brief_take(c, b, now, b->root, b->out);
    } else if (is_prefix_sum(b->collective)) {
        if (b->collective == SCAN || t->rank > 0)
            brief_fold(c, b, now, b->in, t->rank + (b->collective == SCAN));
    } else if (!to_root || at_root) {
        for (int giver = 0; t->ranks > 2 && giver < t->ranks; giver++)
            channel_expect(c, giver, now);
        /* In place, the sum of the first two operands would overwrite a later one. */
        if (b->collective == REDUCE || b->collective == ALLREDUCE)
            brief_fold(c, b, now, b->in == b->out && t->rank > 1 ? given : b->in, t->ranks);
        else
            for (int i = 0, giver = t->rank; i < t->ranks; i++) {
                brief_take(c, b, now, giver, b->bytes ? b->out + (size_t)giver * b->bytes : NULL);
                giver = giver + 1 < t->ranks ? giver + 1 : 0;
            }
    }
    channel_finish(c, now);
}
