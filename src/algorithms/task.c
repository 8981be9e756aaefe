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

/* The size of a buffer that holds a single block. */
static size_t single_bytes(const problem *x)
{
    return traits_of(x->collective)->uneven ? x->own_bytes : x->bytes;
}

static void place_input(task *t, const problem *x, bool is_root, bool is_member)
{
    const coll_traits *const c = traits_of(x->collective);
    if (c->personal && is_root) {
        t->ins = per_rank(AREA_IN, x->in_starts, x->bytes, c->reduces ? x->ranks : peers_of(x));
        t->in = t->ins.whole;
    } else if (!c->personal && has_send_buffer(x->collective)) {
        t->in = whole(AREA_IN, is_member ? single_bytes(x) : 0);
    }
}

static void place_output(task *t, const problem *x, bool is_root, bool is_member)
{
    const coll_traits *const c = traits_of(x->collective);
    const bool sizes_differ = x->remote_ranks && !collective_has_root(x->collective);
    size_t bytes = 0;
    if (c->collects && is_root) {
        t->outs = per_rank(AREA_OUT, x->out_starts, sizes_differ ? x->remote_bytes : x->bytes,
                           peers_of(x));
        bytes = t->outs.whole.bytes;
    } else if (c->reduces && is_root) {
        bytes = c->personal ? block(&t->ins, x->rank).bytes : x->bytes;
    } else if (c->direction == ROOT_TO_ALL && (is_member || (is_root && !c->personal))) {
        bytes = single_bytes(x); /* the root of a broadcast sends from its output */
    }
    t->out = whole(AREA_OUT, bytes);
}

/* All that MPI_IN_PLACE means to an algorithm. */
static void alias(task *t, collective which)
{
    if (is_scatter(which)) {
        t->out = block(&t->ins, t->rank);
    } else if (is_gather(which)) {
        t->in = block(&t->outs, t->rank);
    } else if (is_all_to_all(which)) {
        t->in = t->out;
        t->ins = t->outs;
    } else {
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
        .sends_empty = x->sends_empty,
        .between = between ? between->build : NULL,
        .carrier = how->algorithm->carrier,
        .cell = how->value[PARAMETER_CELL],
    };
    /* Where there is no root, every rank plays both parts. */
    const bool is_root = !collective_has_root(x->collective) || rank_is_root(x);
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
