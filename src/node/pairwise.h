/* A flow whose sizes only pairs of ranks know: gatherv, scatterv, alltoallv and alltoallw. */
#pragma once

#include "node/flow.h"

static inline bool is_pairwise(collective which)
{
    return which == GATHERV || which == SCATTERV || which == ALLTOALLV || which == ALLTOALLW;
}

/* The flow's one step. It begins with no message, and STATUS_DONE. */
typedef struct {
    const flow *flow;
    channel *channel;
    step_number now;
    char *message; /* this rank's, if it has pipes */
    status outcome;
} transfer;

typedef enum { TRANSFER_ENDED, TRANSFER_STALLED, TRANSFER_MOVED } transfer_state;

/* False, having done nothing, if the channel has no room yet. */
bool pairwise_try_give(transfer *t);
/* Gives every peer a turn, and finishes the step once all have ended. */
transfer_state pairwise_advance(transfer *t);

/* From start to end. */
status pairwise(const flow *f);

/* Packed blocks as MPI lists them. */
typedef struct {
    char *base;
    const int *counts, *places; /* in elements */
    size_t element_bytes;
} listed_blocks;

/* An alltoallv with no flow to describe, which costs more than short blocks do. It suits up to
 * FAN_IN ranks and blocks of up to BRIEF_BYTES. The other ranks may take either way. */
status pairwise_briefly(team *t, const listed_blocks *in, const listed_blocks *out);
