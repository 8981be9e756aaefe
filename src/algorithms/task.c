#include "algorithms/task.h"

static span whole(area where, size_t bytes)
{
    return (span){where, 0, bytes};
}

static blocks per_rank(area where, const size_t *starts, size_t each, int count)
{
    const size_t bytes = starts ? starts[count] : each * (size_t)count;
    return (blocks){.whole = whole(where, bytes), .starts = starts, .each = each};
}

static void place_input(task *t, const problem *x, bool is_root, bool is_member)
{
    const int peers = x->remote_ranks ? x->remote_ranks : x->ranks;
    switch (x->collective) {
    case BARRIER:
    case BCAST:
        return;
    case GATHERV:
    case ALLGATHERV:
        t->in = whole(AREA_IN, is_member ? x->own_bytes : 0);
        return;
    case SCATTER:
    case SCATTERV:
    case ALLTOALL:
    case ALLTOALLV:
    case ALLTOALLW:
        if (is_root)
            t->ins = per_rank(AREA_IN, x->in_starts, x->bytes, peers);
        break;
    case REDUCE_SCATTER:
    case REDUCE_SCATTER_BLOCK:
        t->ins = per_rank(AREA_IN, x->in_starts, x->bytes, x->ranks);
        break;
    default:
        t->in = whole(AREA_IN, is_member ? x->bytes : 0);
        return;
    }
    t->in = t->ins.whole;
}

static void place_output(task *t, const problem *x, bool is_root, bool is_member)
{
    const int peers = x->remote_ranks ? x->remote_ranks : x->ranks;
    const bool sizes_differ = x->remote_ranks && !collective_has_root(x->collective);
    size_t bytes = 0;
    switch (x->collective) {
    case BARRIER:
        break;
    case BCAST:
        bytes = is_root || is_member ? x->bytes : 0;
        break;
    case REDUCE:
    case ALLREDUCE:
    case SCAN:
    case EXSCAN:
        bytes = is_root ? x->bytes : 0;
        break;
    case SCATTER:
        bytes = is_member ? x->bytes : 0;
        break;
    case SCATTERV:
        bytes = is_member ? x->own_bytes : 0;
        break;
    case REDUCE_SCATTER:
    case REDUCE_SCATTER_BLOCK:
        bytes = block(&t->ins, x->rank).bytes;
        break;
    default:
        if (is_root)
            t->outs =
                per_rank(AREA_OUT, x->out_starts, sizes_differ ? x->remote_bytes : x->bytes, peers);
        bytes = t->outs.whole.bytes;
    }
    t->out = whole(AREA_OUT, bytes);
}

/* All that MPI_IN_PLACE means to an algorithm. */
static void alias(task *t, collective which)
{
    switch (which) {
    case SCATTER:
    case SCATTERV:
        t->out = block(&t->ins, t->rank);
        break;
    case GATHER:
    case GATHERV:
    case ALLGATHER:
    case ALLGATHERV:
        t->in = block(&t->outs, t->rank);
        break;
    case ALLTOALL:
    case ALLTOALLV:
    case ALLTOALLW:
        t->in = t->out;
        t->ins = t->outs;
        break;
    default:
        t->in.area = t->ins.whole.area = AREA_OUT;
    }
}

static size_t in_units(size_t asked, size_t unit)
{
    return asked ? larger(asked - asked % unit, unit) : 0;
}

task task_of(const problem *x, const method *how)
{
    const size_t unit = larger(x->unit, 1);
    const algorithm *const between = how->algorithm->between_nodes;
    task t = {
        .ranks = x->ranks,
        .rank = x->rank,
        .root = x->root,
        .remote_ranks = x->remote_ranks,
        .bytes = x->bytes,
        .unit = unit,
        .commutes = x->commutes,
        .segment = in_units(how->value[PARAMETER_SEGMENT], unit),
        .slice = in_units(how->value[PARAMETER_SLICE], unit),
        .radix = (int)larger(how->value[PARAMETER_RADIX], 2),
        .fanout = (int)larger(how->value[PARAMETER_FANOUT], 1),
        .placement = x->placement,
        .shares_memory = x->shares_memory,
        .between = between ? between->build : NULL,
    };
    /* Where there is no root, every rank plays both parts. */
    const bool is_root =
        !collective_has_root(x->collective) || x->root == (x->remote_ranks ? ROOT_IS_ME : x->rank);
    const bool is_member = x->root >= 0;
    place_input(&t, x, is_root, is_member);
    place_output(&t, x, is_root, is_member);
    if (x->in_place && is_root)
        alias(&t, x->collective);
    return t;
}

bool plan_next_round(plan *p, const problem *x, const method *how)
{
    const task t = task_of(x, how);
    plan_begin_round(p);
    how->algorithm->build(p, &t);
    return plan_end_round(p);
}

wrapped_subtree claim_wrapped_subtree(plan *p, const tree *t, const blocks *b, int ranks)
{
    for (int c = 0; c < t->children; c++) {
        const arc a = block_arc(b, t->child[c].rank, t->child[c].size, ranks);
        if (!a.tail.bytes)
            continue;
        const span joined = plan_scratch(p, a.head.bytes + a.tail.bytes);
        return (wrapped_subtree){a, joined, subspan(joined, 0, a.head.bytes),
                                 subspan(joined, a.head.bytes, a.tail.bytes)};
    }
    return (wrapped_subtree){0};
}
