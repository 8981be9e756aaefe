/* What an algorithm is given: a problem whose data has been placed in spans. An algorithm runs
 * another as a part by calling it with a changed copy of its task. */
#pragma once

#include "algorithms/catalogue.h"
#include "plan/build.h"
#include "plan/shapes/ring.h"
#include "plan/shapes/tree.h"

/* A span cut into one block for each rank: at `starts`, or else evenly. */
typedef struct {
    span whole;
    const size_t *starts;
    size_t each, odd, unit; /* every block has `each` bytes, and the first `odd` a unit more */
    const int *shares; /* or NULL. Block i then joins those from shares[i] on, as a node does */
} blocks;

struct task {
    int ranks, rank, root, remote_ranks; /* as in the problem */
    /* Empty where a rank has none. In place, one lies within the other. */
    span in, out;
    /* The same two, where the collective has them in blocks. */
    blocks ins, outs;
    size_t bytes, unit; /* as in the problem */
    bool commutes;
    size_t segment, slice;      /* multiples of the unit */
    int radix, fanout;          /* 2 and 1 for an algorithm that does not take them */
    const placement *placement; /* these three as in the problem */
    bool shares_memory, sends_empty;
    builder *between;         /* what runs between the nodes */
    const algorithm *carrier; /* of the cells */
    size_t cell;
};

task task_of(const problem *x, const method *how);

static inline blocks equal_blocks(span whole, size_t each)
{
    return (blocks){.whole = whole, .each = each};
}

/* Blocks that differ by at most a unit. */
static inline blocks split_evenly(span whole, int count, size_t unit)
{
    const size_t units = whole.bytes / unit;
    return (blocks){whole, NULL, units / (size_t)count * unit, units % (size_t)count, unit, NULL};
}

/* The same cuts in another span. */
static inline blocks blocks_in(span whole, blocks like)
{
    like.whole = whole;
    return like;
}

static inline size_t block_start(const blocks *b, int i)
{
    i = b->shares ? b->shares[i] : i;
    return b->starts ? b->starts[i] : (size_t)i * b->each + smaller((size_t)i, b->odd) * b->unit;
}

static inline span block_range(const blocks *b, int first, int count)
{
    const size_t start = block_start(b, first);
    return subspan(b->whole, start, block_start(b, first + count) - start);
}

static inline span block(const blocks *b, int i)
{
    return block_range(b, i, 1);
}

/* A run of blocks that may wrap around the end. If it does not, the tail is empty. */
typedef struct {
    span head, tail;
} arc;

static inline arc block_arc(const blocks *b, int first, int count, int ranks)
{
    const int head = count < ranks - first ? count : ranks - first;
    return (arc){block_range(b, first, head), block_range(b, 0, count - head)};
}

/* The bytes in a subtree's blocks of a gather or scatter. Any rank may ask. */
static inline size_t subtree_bytes(const task *x, const blocks *b, int first, int count)
{
    if (!b->shares)
        return (size_t)count * x->bytes;
    const int head = count < x->ranks - first ? count : x->ranks - first;
    return block_start(b, first + head) - block_start(b, first) + block_start(b, count - head);
}

/* Enters a group in which the root is rank 0, and gives the task in that numbering. Blocks are not
 * renumbered. End with plan_leave. */
static inline task enter_from_root(plan *p, const task *x, group *turned)
{
    *turned = (group){.first = x->root, .ranks = x->ranks};
    plan_enter(p, turned);
    task part = *x;
    part.rank = behind(x->rank, x->root, x->ranks);
    part.root = 0;
    return part;
}

/* Algorithms that deal with every peer directly take this many in a round. */
enum { PEERS_PER_ROUND = 64 };

typedef struct {
    int first, end;
} batch;

/* Claims rounds for the numbers from `first` up to `end`, and gives those of the present round. */
static inline batch plan_batch(plan *p, int first, int end)
{
    size_t i;
    if (!plan_rounds(p, divide_up((size_t)(end - first), PEERS_PER_ROUND), &i))
        return (batch){0, 0};
    first += (int)i * PEERS_PER_ROUND;
    return (batch){first, end - first > PEERS_PER_ROUND ? first + PEERS_PER_ROUND : end};
}

/* A subtree's blocks travel as one message. At the root, at most one child's blocks wrap around
 * the end of the buffer, and pass through scratch. All is empty if none do. */
typedef struct {
    arc blocks;
    span joined, head, tail; /* the scratch, and its two parts */
} wrapped_subtree;

wrapped_subtree claim_wrapped_subtree(plan *p, const tree *t, const blocks *b, int ranks);
