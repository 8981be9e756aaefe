/* Every collective as one pattern: each sender's block for a receiver becomes that receiver's block
 * from the sender, or is combined into it. The node's ways of moving data all start from this. */
#pragma once

#include "core/call.h"
#include "shm/chooser.h"
#include "shm/streaming.h"
#include "shm/team.h"

typedef struct {
    size_t at, bytes;
} range;

/* A buffer's block for each peer: unequal, equal and `stride` apart, or (stride 0) always one. */
typedef struct {
    const buffer *data;
    const size_t *starts;
    size_t at, bytes, stride;
    size_t end; /* equal blocks are cut off here */
} blocks;

typedef struct {
    int first, end;
} rank_span;

typedef struct {
    team *team;
    collective collective;
    blocks in, out;
    rank_span senders;   /* to this rank */
    rank_span receivers; /* from this rank */
    const reducer *reducer;
    size_t longest; /* of the blocks, as far as this rank knows. Agreed in a reduction */
    bool personal;  /* agreed: each receiver gets another block */
    bool listed;    /* agreed: each of those has its own size */
    bool own_copy;  /* this rank's block for itself has to be copied */
    bool mutual;    /* agreed: every rank sends to every other */
    bool in_place;
    bool may_stream; /* to the output */
    way way;
} flow;

void flow_describe(flow *f, team *t, const call *c);

static inline coll_direction direction_of(const flow *f)
{
    return traits_of(f->collective)->direction;
}

static inline range block_of(const blocks *b, int peer)
{
    if (b->starts)
        return (range){b->starts[peer], b->starts[peer + 1] - b->starts[peer]};
    const size_t at = smaller(b->at + (size_t)peer * b->stride, b->end);
    return (range){at, smaller(b->bytes, b->end - at)};
}

/* What a range that is counted from a block's start covers of it. */
static inline range part_of(range block, range part)
{
    const size_t skipped = smaller(part.at, block.bytes);
    return (range){block.at + skipped, smaller(part.bytes, block.bytes - skipped)};
}

static inline range fragment_of(range block, size_t fragment_bytes, size_t i)
{
    return part_of(block, (range){i * fragment_bytes, fragment_bytes});
}

ALWAYS_INLINE rank_span senders_to(collective which, int root, int rank, int ranks)
{
    const coll_direction to = traits_of(which)->direction;
    if (is_prefix_sum(which))
        return (rank_span){0, rank + (to == UP_TO_SELF)};
    return to == ROOT_TO_ALL ? (rank_span){root, root + 1}
                             : (rank_span){0, to == ALL_TO_ALL || rank == root ? ranks : 0};
}

ALWAYS_INLINE rank_span receivers_from(collective which, int root, int rank, int ranks)
{
    const coll_direction to = traits_of(which)->direction;
    if (is_prefix_sum(which))
        return (rank_span){rank + 1, ranks};
    return to == ALL_TO_ROOT ? (rank_span){root, root + 1}
                             : (rank_span){0, to == ALL_TO_ALL || rank == root ? ranks : 0};
}

static inline bool has_others(rank_span ranks, int me)
{
    return ranks.end - ranks.first > 1 || (ranks.end > ranks.first && ranks.first != me);
}

/* A peer's place among the ranks other than `owner`. */
static inline size_t among_others(int peer, int owner)
{
    return (size_t)(peer - (peer > owner));
}

/* Copies a part of the input into the message that has been claimed. */
void flow_fill(const flow *f, const channel *c, range from, char *message);

/* The same for memory that this rank will work in. */
static inline void flow_read(const flow *f, range from, char *to)
{
    OBSERVE(SHM_COPY, f->in.data->base, from.bytes);
    buffer_read(f->in.data, from.at, from.bytes, to);
}

static inline void flow_copy(char *to, const char *from, size_t bytes)
{
    OBSERVE(SHM_COPY, from, bytes);
    copy_bytes(to, from, bytes);
}

static inline void flow_combine(const flow *f, char *sum, const char *left, const char *right,
                                size_t bytes)
{
    if (left != sum)
        OBSERVE(SHM_COPY, left, bytes);
    if (right != sum)
        OBSERVE(SHM_COPY, right, bytes);
    if (bytes)
        combine(f->reducer, sum, left, right, bytes);
}

/* Copies to where this rank's output lies, or another's. */
void flow_store(const flow *f, store_use use, char *to, const char *from, size_t bytes);
/* Writes a part of the output. */
void flow_deliver(const flow *f, range to, const void *from);
/* Copies a part of this rank's block for itself, if the collective has one. */
void flow_copy_own(const flow *f, range part);
