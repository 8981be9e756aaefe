/* One random collective call, and what MPI's definition says of its buffers. Every rank can work
 * out what any other contributes, so the reference needs no communication. */
#pragma once

#include "random/view.h"
#include "support/sets.h"

typedef struct {
    uint64_t seed;
    int first, count;
    unsigned collectives, forms; /* a bit for each */
    size_t bytes;                /* about the most that a buffer holds */
    bool intra, inter, large_count, every_operation, verbose;
    bool tame;                                      /* avoids what the hosts themselves get wrong */
    enum { NO_ROOM, NETWORK_ROOM, NODE_ROOM } room; /* the spare room that is served there */
} options;

/* A communicator, with its members named by their world ranks. */
typedef struct {
    MPI_Comm comm;
    int rank, size, peer_count; /* Peers are the members, or between groups the other group. */
    int members[MAX_RANKS], peers[MAX_RANKS];
    bool inter;
    int half; /* between groups: 0 or 1 */
} team;

enum { ANYONE = -1 };

/* A stretch of items that one rank has for another, or those of several ranks combined. */
typedef struct {
    enum { NOTHING, DATA, COMBINED, UNDEFINED } kind;
    int from, to; /* Where combined, the first `from` peers contribute. */
    int skip;
} content;

typedef struct {
    int items, spare; /* The call names room for both, and must leave the spare alone. */
    content before, after;
    const view *view;
    int count;       /* in elements of the view */
    ptrdiff_t place; /* in bytes from the side's origin */
} block;

/* The send buffer or the receive buffer. */
typedef struct {
    int block_count, view_count; /* no blocks: this rank has no such buffer */
    block blocks[MAX_RANKS];
    view views[MAX_RANKS];
    char *memory, *origin;
    size_t bytes;
} side;

typedef enum { EVEN, UNEVEN, SPARSE, SKEWED, SPREADS } spread;

typedef struct {
    const options *options;
    const team *team;
    int number;
    dice dice; /* the same on all ranks, and never rolled */

    collective collective;
    form form;
    const basis *basis;
    reduction reduction;
    int items, grain; /* Every block is a multiple of the grain. */
    spread spread;
    int root; /* as MPI takes it */
    bool in_place;
    bool overlaps; /* Both sides lie in the receive side's memory. The other's holds a copy. */

    side send, receive;
    int shares[MAX_RANKS]; /* of a reduce_scatter, in items */
    int round;             /* Each start of a persistent request has new data. */

    /* MPI may read the arrays of a call until it has ended. */
    MPI_Request request;
    struct vectors *vectors;
} trial;

/* draw.c: chooses the call, and what its blocks hold. */
void draw_trial(trial *t);

/* buffers.c */
void lay_out_buffers(trial *t);
void fill_buffers(const trial *t);
void check_buffers(const trial *t);
void free_buffers(trial *t);

/* issue.c: makes the call. A persistent request is left for the caller to start. */
void issue(trial *t);
/* After the call has ended for the last time. */
void retire(trial *t);
