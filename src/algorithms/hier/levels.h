/* Collectives in two levels. Data is lifted to a leader in each node, goes between the leaders by
 * another algorithm, and is lowered to the ranks. Long data goes in slices, so the three overlap.
 */
#pragma once

#include "algorithms/parts.h"

/* Slices in different stages at once, each with scratch of its own. */
enum { SETS = 3 };

/* A task, as one rank sees it among nodes. Positions number the ranks node by node. */
typedef struct {
    const task *x;
    const placement *where; /* NULL: one node, or a node for each rank */
    int nodes, node, root_node;
    int size, widest;  /* ranks on this node, and on the fullest */
    int index, leader; /* within this node. The root leads its own */
    int leaders;       /* unless 0, the first so many of each node lead, each among its likes */
    bool in_order;     /* positions are ranks */
    span sets;         /* see claim_sets */
    size_t set_bytes;
    size_t slices; /* these two for blocks; see pieces.h */
    const size_t *cuts;
} levels;

levels levels_of(const task *x);

static inline bool leads(const levels *l)
{
    return l->index == l->leader;
}

static inline int first_position(const levels *l, int node)
{
    return l->where ? l->where->first[node] : node * l->size;
}

static inline int rank_at(const levels *l, int position)
{
    return l->in_order ? position : l->where->members[position];
}

/* Joins the blocks of each node's positions. */
static inline blocks by_node(const levels *l, blocks by_position)
{
    if (!l->where && l->size > 1)
        return equal_blocks(by_position.whole, by_position.whole.bytes);
    by_position.shares = l->where ? l->where->first : NULL;
    return by_position;
}

/* Claims `bytes` of scratch for each slice that can be under way. */
void claim_sets(plan *p, levels *l, size_t slices, size_t bytes);

static inline span set_for(const levels *l, size_t slice, size_t bytes)
{
    return subspan(l->sets, slice % SETS * l->set_bytes, bytes);
}

/* A stage claims its own rounds, and no more for any slice than for the first. Only `between` may
 * claim scratch, and only leaders run it, with the nodes as their ranks. */
typedef void stage(plan *p, const levels *l, size_t slice);

typedef struct {
    stage *lift, *between, *lower; /* the first and the last may be NULL */
} stages;

void run_stages(plan *p, const levels *l, size_t slices, const stages *s);

/* Groups in which peers are the nodes' leaders, or the ranks of this node. End with plan_leave. */
void enter_leaders(plan *p, const levels *l, group *g);
void enter_node(plan *p, const levels *l, group *g);

/* The task of a leader among the leaders, with no data yet. */
task task_between(const levels *l);

/* Collectives within the node, with the leader as root. They emit into the caller's round: one step
 * on the node path if the task shares memory, and otherwise messages. `all` matters only at the
 * leader, whose own block may lie in it. Away from the leader, `sum` is room to work in. */
void node_barrier(plan *p, const levels *l, bool is_arrival);
void node_bcast(plan *p, const levels *l, span data);
void node_reduce(plan *p, const levels *l, span sum, span own);
void node_gather(plan *p, const levels *l, span all, span own);
void node_scatter(plan *p, const levels *l, span own, span all);
/* The same for blocks that differ, always as messages. `all` has a block for each position. */
void node_gatherv(plan *p, const levels *l, const blocks *all, span own);
void node_scatterv(plan *p, const levels *l, span own, const blocks *all);

/* Each slice has this many bytes in the leaders' vector or block, and this cost in the nodes. */
estimate in_two_levels(const setting *s, size_t slices, size_t bytes, estimate inside);

static inline estimate within(const setting *s, collective which, size_t bytes)
{
    estimate e = cost_within(which, s->widest, bytes, s->shares_memory);
    if (s->processors && s->widest > 1) /* the others must first be given one */
        e.work += s->link.overhead / 2;
    return e;
}

#define PIPELINED SEGMENT(32 * KiB), SLICE(256 * KiB)
