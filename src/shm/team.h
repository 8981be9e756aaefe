/* The ranks of one communicator that share this node. */
#pragma once

#include "shm/channel.h"
#include "shm/hierarchy.h"

/* Above this a message has too little room for each rank's part. */
enum { LARGEST_TEAM = 1024 };

typedef struct team {
    node *node;
    int ranks, rank;
    /* Blocking calls overtake nonblocking ones, so each kind numbers its own. */
    channel blocking, nonblocking;
    account accounts[2];
    int *everyone;      /* 0, 1, 2...: every audience is a range of it, or of a hierarchy */
    hierarchy trees[2]; /* by ordering */
    pool_ref mailbox;
    uint64_t votes; /* so far */
    enum { TEAM_ALONE, TEAM_CONNECTED, TEAM_LEFT } stage;
    struct team *next_closing;
} team;

/* Readies a node whose public fields are set, and frees what it holds at the end. */
bool node_open(node *n);
void node_close(node *n);

/* Each rank creates its side, given every rank's index among the node's local ranks, and the first
 * of two tags for the courier. The host gathers the addresses. If all ranks succeeded, each
 * connects. NULL without memory. */
team *team_create(node *n, const int *local_ranks, int ranks, int rank, int tag, pool_ref *address);
void team_connect(team *t, int rank, pool_ref address);
/* Local: shared memory is used again only after all ranks have got here. */
void team_destroy(team *t);

typedef struct {
    uint64_t digest, objections;
} ballot;

/* Waits for all ranks, and adds up their ballots. It is no call of a channel's, so ranks may be at
 * different calls there. */
ballot team_vote(team *t, ballot mine);

static inline audience team_ranks(const team *t, int first, int end)
{
    return (audience){t->everyone + first, end - first, NOBODY, false};
}

static inline pid_t team_process(const team *t, int rank)
{
    return t->node->local_ranks[t->blocking.peers[rank].local_rank].process;
}
