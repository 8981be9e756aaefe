/* One sequence of collectives among the ranks of a communicator: its tags, its place in shared
 * memory and on the device. A communicator has one, and so has each persistent request. */
#pragma once

#include "mpi/comm/lanes.h"
#include "mpi/comm/queue.h"
#include "mpi/comm/reserve.h"
#include "mpi/comm/resolved.h"
#include "select/select.h"
#include "select/trials.h"

#include <mpi.h>

typedef struct context {
    MPI_Comm comm;        /* MPI_COMM_NULL once the program has freed it */
    const char *declined; /* agreed: why its calls go to the host, or NULL */
    problem blank;        /* what every call's problem begins as */
    abilities can;
    resolved_calls resolved;
    team *team;                   /* of the ranks on this node, or NULL */
    offload_queue *offload_queue; /* or NULL */
    int tag;
    address *peers;
    messenger blocking;
    lanes lanes;
    queue queue;
    reserves reserves;
    struct { /* for its next persistent requests; see request/meeting.h */
        struct context *contexts[LARGEST_RESERVE];
        size_t left, made; /* in the latest meeting */
    } spares;
    struct {                           /* see dispatch/gpu_calls.h */
        uint64_t count;                /* of those that wait for all ranks */
        uint32_t staged_long, on_host; /* a bit for each collective. The second is agreed */
    } gpu_calls;
    struct watch *watch; /* or NULL */
    struct {             /* see topology.h */
        /* Or NULL. The second, between nodes, has the edges within this rank's team. */
        neighborhood *whole, *on_node;
        bool is_graph;               /* as far as is known */
        bool has_loner;              /* agreed: some rank of the graph has no edges */
        nonblocking_queue transfers; /* on those edges */
        unsigned exchanges[2];       /* so far, blocking and not */
    } topology;

    bool may_outlive_job; /* agreed: some rank has a session, which need not end in MPI_Finalize */
    struct context *parent; /* of a persistent request's own context; otherwise NULL */
    atomic_bool is_ready;   /* its ranks have met */
    status failure;         /* STATUS_DONE, or why that went wrong */

    placement *placement; /* or NULL, also where it is the parent's */
    trials *trials;       /* likewise */
    atomic_int users;
    LIST_ENTRY(context) link;
} context;

/* The two halves of opening a context among the ranks of another. The first is local, and gives
 * NULL without memory. The second takes every peer's endpoint, `stride` apart, or NULL once
 * `failure` is set. */
context *context_prepare_like(context *parent, path wanted, endpoint *mine);
void context_connect(context *x, const endpoint *all, size_t stride);
/* Before such a context is put to use. Until then, it closes with its parent. */
void context_enlist(context *x);

/* Of two groups, the one with the lower first rank comes first. */
static inline bool context_group_is_first(const context *x)
{
    return !x->blank.remote_ranks || x->peers[0].world_rank < x->peers[x->blank.ranks].world_rank;
}

/* Whether a plan's steps within a node take the node path, where they block. */
static inline bool context_shares_memory(const context *x, size_t unit, form shape)
{
    return shape == BLOCKING && x->team && unit <= LARGEST_UNIT;
}

static inline bool has_topology(MPI_Comm comm)
{
    int kind;
    PMPI_Topo_test(comm, &kind);
    return kind != MPI_UNDEFINED;
}

/* After each blocking call that has run as a plan, whatever its outcome. The ranks may cast a
 * ballot here. */
void context_note_call(context *x, collective which, size_t bytes, trial_kind kind);

/* Collective over the communicator, and may block. The caller is its first user. `parents` is NULL,
 * unless all ranks of one group have just made it together. */
context *context_open(MPI_Comm comm, reserves *parents);
void context_retain(context *x);
/* Local. The last user closes it. */
void context_release(context *x);
/* Closes those that the program has left open. */
void contexts_close_all(void);
