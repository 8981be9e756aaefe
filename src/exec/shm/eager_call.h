/* The eager form for a collective that is known only at run time: for blocks of any sizes and
 * types, and as two steps of a transfer, which never wait. */
#pragma once

#include "exec/shm/eager.h"

typedef struct {
    char *base;
    const layout *layout; /* or NULL */
    size_t bytes;
} eager_block;

typedef struct {
    packed_call packed; /* of a call that moves blocks, only the collective and the root */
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

/* In place of shm_begin, for a request. The call has been set. */
void eager_begin(eager_transfer *x, team *t);
