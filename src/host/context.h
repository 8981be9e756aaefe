/* One sequence of collectives among the ranks of a communicator: its tags, its place in shared
 * memory and on the device. A communicator has one, and so has each persistent request. */
#pragma once

#include "choose/choose.h"
#include "host/messages.h"
#include "node/team.h"
#include "trigger/offload.h"

#include <mpi.h>

typedef struct context {
    MPI_Comm comm;        /* MPI_COMM_NULL once the program has freed it */
    const char *declined; /* agreed: why its calls go to the host, or NULL */
    problem blank;        /* what every call's problem begins as */
    abilities can;
    /* A blocking call whose blocks are shorter than this may take the shortcut. */
    uint16_t brief_below[COLLECTIVES];
    team *team; /* of the ranks on this node, or NULL */
    lane *lane; /* or NULL */
    int tag;
    address *peers;
    messenger blocking, nonblocking;

    placement *placement; /* or NULL */
    atomic_int users;
    struct context *previous, *next;
} context;

/* Collective over the communicator, and may block. The caller is its first user. */
context *context_open(MPI_Comm comm);
void context_retain(context *x);
/* Local. The last user closes it. */
void context_release(context *x);
/* Closes those that the program has left open. */
void contexts_close_all(void);
