/* The eager form for a collective that is known only at run time: for blocks of any sizes and
 * types, and as two steps of a transfer, which never wait. */
#pragma once

#include "exec/shm/eager.h"

typedef struct {
    char *base;
    const layout *layout; /* or NULL */
    size_t bytes;
} eager_block;

static inline void eager_block_read(const eager_block *b, char *to)
{
    if (b->layout)
        buffer_read(&(buffer){.base = b->base, .layout = b->layout}, 0, b->bytes, to);
    else
        copy_eagerly(to, b->base, b->bytes);
}

static inline void eager_block_write(const eager_block *b, size_t at, const char *from,
                                     size_t bytes)
{
    if (b->layout)
        buffer_write(&(buffer){.base = b->base, .layout = b->layout}, at, bytes, from);
    else if (bytes)
        fetch_eagerly(b->base + at, from, bytes);
}

__attribute__((noinline)) void eager_copy_with_gaps(const eager_block *to, const eager_block *from);

static inline void eager_block_copy(const eager_block *to, const eager_block *from)
{
    if (!from->bytes || (from->base == to->base && from->layout == to->layout))
        return;
    if (from->layout || to->layout)
        eager_copy_with_gaps(to, from);
    else
        memmove(to->base, from->base, from->bytes);
}

typedef struct {
    packed_call packed; /* of a call that moves blocks, only the collective and the root */
    const layout
        *gaps; /* or NULL. Of a blocking sum, whose buffers are then short and not packed */
    /* By rank, or only the first where there is one for all. In place, both name the same. */
    eager_block in[FAN_IN], out[FAN_IN];
} eager_call;

ALWAYS_INLINE bool moves_blocks(collective which)
{
    return which != BARRIER && !collective_reduces(which);
}

status eager_call_run(team *t, const eager_call *e);

/* For a call by the flat algorithm. False if it has no eager form. */
bool eager_call_from(eager_call *e, team *t, const call *c);

typedef struct {
    transfer transfer; /* first, so that its steps can find the rest */
    eager_call call;
} eager_transfer;

/* Sets only what the queue of requests reads. */
void eager_begin_steps(transfer *x, team *t, const shm_steps *steps, collective which, int root);
/* In place of shm_begin, for a request. The call has been set. */
void eager_begin(eager_transfer *x, team *t);
