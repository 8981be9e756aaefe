/* What Tutti keeps for the whole job, from its start to its stop (see init/lifecycle.h). */
#pragma once

#include "exec/offload/device.h"
#include "select/settings.h"
#include "shm/node.h"

#include <mpi.h>

/* Where a rank of the world lives. */
typedef struct {
    int node;       /* the lowest world rank there */
    int local_rank; /* its index there */
} home;

typedef struct {
    /* Why every call goes to the host; NULL while Tutti runs. Clearing it publishes the rest. */
    const char *_Atomic declined;
    settings settings;
    int rank, ranks;
    bool threaded;
    atomic_bool has_session;
    /* Agreed: a session has started Tutti. MPI_COMM_WORLD need not exist, and older communicators
     * may have calls in flight on the host. */
    bool by_session;
    bool forked; /* this is a rank's child, which must leave the job alone */
    /* Private copies, whose errors are returned. All of Tutti's messages travel on them. */
    MPI_Comm world, self;
    home *homes;    /* by world rank */
    node node;      /* its pool is NULL if this node has none */
    device *device; /* or NULL */
} job_state;

extern job_state job;

/* For what concerns the process and no communicator of the program's. */
static inline MPI_Comm job_default_comm(void)
{
    return job.by_session ? job.world : MPI_COMM_WORLD;
}

/* Agreed. Open MPI's MPI_Reduce_local crashes outside MPI_Init and MPI_Finalize. */
static inline bool job_can_reduce_locally(void)
{
#ifdef OPEN_MPI
    return !job.by_session;
#else
    return true;
#endif
}

/* For the job's own messages between different ranks. */
enum { JOB_TAG = 0 };

/* A context's tags, counted from its first. Each collective has its own, so that a message of a
 * call that only some ranks have made is never taken for another's. */
enum {
    LANES = 8,                       /* see lanes.h */
    TAGS_PER_LANE = COLLECTIVES + 2, /* those two are for query.h */
    TAGS_BLOCKING = 0,
    TAGS_NONBLOCKING = TAGS_BLOCKING + TAGS_PER_LANE,
    TAGS_COURIER = TAGS_NONBLOCKING + LANES * TAGS_PER_LANE,
    TAGS_WATCH = TAGS_COURIER + 2,
    CONTEXT_TAGS = TAGS_WATCH + 2,
};
/* --timeout keeps counters for each context. */
enum { MOST_CONTEXTS = 1 << 20, MOST_TIMED_CONTEXTS = 1 << 16 };

/* Agreed: how many contexts the host's tags allow. */
unsigned job_context_limit(void);
/* The first of CONTEXT_TAGS tags, for messages to this rank. -1 if all are taken. */
int job_take_tags(void);
/* Of the context whose first tag this is. It is below the limit. */
int job_context_number(int first);
/* Ignores -1. */
void job_return_tags(int first);

/* Collective. MPI_Comm_dup would do, but Open MPI then polls its nonblocking collectives for as
 * long as the original lives, which slows every message of the program. */
MPI_Comm job_copy_of(MPI_Comm comm);

/* For start-up, where a rank that went another way would hang the others. Cleared. */
void *job_allocate(size_t count, size_t size);
