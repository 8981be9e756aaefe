/* In an allgather or alltoall, a rank that sends less than it has room for cannot know the size by
 * which the others choose their algorithm. So it asks them all. A rank whose block fills its place
 * begins at once, and answers only when it finds itself waiting, which costs correct programs no
 * message. It cannot end the call before the asker has had its answer. The asker's block then comes
 * padded, so the rest of its place is saved at the question, and put back at the end. */
#pragma once

#include "base/basics.h"
#include "base/status.h"
#include "core/buffer.h"

#include <mpi.h>

/* Each receiver picks its own tags for a context, so none needs agreeing on. */
typedef struct {
    int world_rank, tag;
} address;

typedef struct {
    const address *peers;
    int ranks, rank;
    int first_offset; /* of two tags that take turns, since a rank may be one call ahead */
    unsigned *calls;  /* so far, with these tags */

    uint64_t mine; /* the size of the blocks that this rank sends */
    bool listens;
    unsigned stalls;
    buffer places;
    size_t room;        /* of each */
    struct rest *rests; /* of those places */
    bool has_lost_rest; /* for lack of memory */

    uint64_t *sizes; /* by rank, while this one asks */
    MPI_Request *answers;
    int answered;
} size_query;

/* Every rank begins each call with one of these two. */
void query_expect(size_query *q, int rank, size_t bytes, buffer places, size_t room);
status query_ask(size_query *q, int rank, size_t bytes);

/* For each turn of a wait, in a call that expects questions. */
void query_listen(size_query *q);
/* STATUS_PENDING until all of q->sizes are there. */
status query_advance(size_query *q);
/* Gives the outcome of the call, which it may turn into a failure. */
status query_end(size_query *q, status outcome);
