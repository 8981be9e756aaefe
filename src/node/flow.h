/* Every collective as one pattern: each giver's block for a taker becomes that taker's block from
 * the giver, or is combined into it. The node's ways of moving data all start from this. */
#pragma once

#include "call/call.h"
#include "node/team.h"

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
} rank_range;

typedef struct {
    team *team;
    blocks in, out;
    rank_range givers; /* to this rank */
    rank_range takers; /* from this rank */
    const reducer *reducer;
    size_t longest; /* agreed: of all ranks' blocks. 0 where only pairs know */
    bool personal;  /* agreed: each taker gets another block */
    bool mutual;    /* agreed: every rank gives to every other */
    bool own_copy;  /* this rank's block for itself has to be copied */
    bool in_place;
    bool streams; /* the output is too large to stay in the cache */
} flow;

void flow_describe(flow *f, team *t, const call *c);

static inline range block_of(const blocks *b, int peer)
{
    if (b->starts)
        return (range){b->starts[peer], b->starts[peer + 1] - b->starts[peer]};
    const size_t at = smaller(b->at + (size_t)peer * b->stride, b->end);
    return (range){at, smaller(b->bytes, b->end - at)};
}

/* The part of a block that a stretch, counted from the block's start, covers. */
static inline range part_of(range block, range stretch)
{
    const size_t skipped = smaller(stretch.at, block.bytes);
    return (range){block.at + skipped, smaller(stretch.bytes, block.bytes - skipped)};
}

static inline bool has_others(rank_range ranks, int me)
{
    return ranks.end - ranks.first > 1 || (ranks.end > ranks.first && ranks.first != me);
}

/* A peer's place among the ranks other than `owner`. */
static inline size_t among_others(int peer, int owner)
{
    return (size_t)(peer - (peer > owner));
}

/* Writes a part of the output. */
void flow_deliver(const flow *f, range to, const void *from);
/* Copies a stretch of this rank's block for itself, if the collective has one. */
void flow_copy_own(const flow *f, range stretch);
