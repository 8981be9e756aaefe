/* A context's nonblocking plans take turns on a few *lanes*, each with tags of its own. Calls on
 * one lane run in order, and the lanes side by side, so that several calls share the links. */
#pragma once

#include "mpi/comm/messages.h"
#include "mpi/host/job.h"

typedef struct {
    const address *peers;
    int peer_count, tag;
    unsigned count;
    uint8_t calls[COLLECTIVES]; /* so far; it wraps */
    sequence sequences[LANES];
    /* Any lane may use any messenger, so calls that come one at a time all use the same. */
    messenger *messengers[LANES];
    unsigned made, idle; /* the idle ones stand first */
    status failure;      /* STATUS_DONE, or why messages no longer match */
} lanes;

/* On all zeros. With one lane, all calls run in order. */
void lanes_init(lanes *l, const address *peers, int peer_count, int tag, unsigned count);
/* For each call, in the order of their starts. All ranks come to the same lane. */
unsigned lanes_assign(lanes *l, collective which);
/* For one call on a lane that is idle. */
status lanes_take(lanes *l, unsigned lane, messenger **taken);
void lanes_give_back(lanes *l, messenger *m);
void lanes_free(lanes *l);
