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
