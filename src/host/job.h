/* What Tutti keeps for the whole job, from MPI_Init to the start of MPI_Finalize. */
#pragma once

#include "choose/settings.h"
#include "node/node.h"
#include "trigger/device.h"

#include <mpi.h>

/* Where a rank of the world lives. */
typedef struct {
    int node;     /* the lowest world rank there */
    int resident; /* its index there */
} home;

typedef struct {
    const char *declined; /* why every call goes to the host; NULL while Tutti runs */
    settings settings;
    int rank, ranks;
    bool threaded;
    bool forked; /* this is a rank's child, which must leave the job alone */
    /* Private copies, whose errors are returned. All of Tutti's messages travel on them. */
    MPI_Comm world, self;
    home *homes;    /* by world rank */
    node node;      /* its pool is NULL if this node has none */
    device *device; /* or NULL */
} job_state;

extern job_state job;

/* For the job's own messages between different ranks. */
enum { JOB_TAG = 0 };

/* A tag and the one after it, for messages to this rank. -1 if all are taken. */
int job_take_tag(void);
/* Ignores -1. */
void job_return_tag(int tag);

/* Collective. MPI_Comm_dup would do, but Open MPI then polls its nonblocking collectives for as
 * long as the original lives, which slows every message of the program. */
MPI_Comm job_copy_of(MPI_Comm comm);

/* Lets the host move its messages, and with them Tutti's requests. */
void job_poll(void);

/* For start-up, where a rank that went another way would hang the others. Cleared. */
void *job_allocate(size_t count, size_t size);
