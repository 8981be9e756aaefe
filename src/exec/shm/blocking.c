/* Picks the algorithm. The thresholds were measured as docs/performance.md describes. */
#include "exec/shm/blocking.h"

#include "shm/single_copy.h"

/* Up to here, all blocks of an allgather together travel along a tree. */
#define RELAYED_BYTES (4 * KiB)

bool node_serves(const problem *x)
{
    switch (x->collective) {
    case SCAN:
    case EXSCAN: /* the last rank reads from all the others */
        return x->unit <= LARGEST_UNIT && (x->ranks <= FAN_IN || x->bytes <= SLOT_BYTES);
    case REDUCE_SCATTER:
    case REDUCE_SCATTER_BLOCK:
        return x->unit <= LARGEST_UNIT && x->unit * (size_t)x->ranks <= LARGEST_MESSAGE;
    default:
        return x->unit <= LARGEST_UNIT;
    }
}

/* Slicing costs a second wait, and saves each receiver from reading every rank's whole vector. */
static bool gains_by_slicing(const team *t, const problem *x, form shape)
{
    const size_t ranks = (size_t)t->ranks;
    const bool crowded = t->node->crowded;
    if (ranks <= 2 || (x->collective == REDUCE && ranks <= FAN_IN && (ranks == 3 || crowded)))
        return false;
    const size_t shortest = shape != BLOCKING && ranks > FAN_IN ? KiB
                            : crowded                           ? 16 * KiB
                                                                : larger(EAGER_BYTES, 512 * ranks);
    return x->bytes > shortest && node_can_slice(x);
}

/* A tree needs its inner ranks, which a nonblocking call may not have. */
static bool suits_tree(const team *t, form shape)
{
    return t->ranks > FAN_IN && shape == BLOCKING;
}

const node_algorithm *node_sum_in_two_copies(const team *t, const problem *x, form shape)
{
    return gains_by_slicing(t, x, shape) ? &node_sliced
           : suits_tree(t, shape)        ? &node_tree_sum
                                         : &node_fold;
}

static bool gains_by_direct_sum(const flow *f)
{
    const size_t ranks = (size_t)f->team->ranks;
    return ranks > 1 && f->longest >= ZERO_COPY_BYTES &&
           (f->longest >= single_copy_threshold(f) ||
            (f->team->node->heap && 2 * f->longest / ranks >= ZERO_COPY_BYTES));
}

/* An offer stays open until its receiver attends to it. These three promise to end without that. */
static bool may_wait_for_receivers(const team *t, collective which)
{
    return t->node->always_progresses && which != BCAST && which != GATHER && which != SCATTER;
}

/* A gather or scatter needs no tree: its root handles every block anyway. */
static const node_algorithm *pick(const flow *f, const problem *x, form shape)
{
    const team *const t = f->team;
    switch (x->collective) {
    case BARRIER:
    case REDUCE:
    case ALLREDUCE:
        return shape == BLOCKING && gains_by_direct_sum(f) ? &node_direct_sum
                                                           : node_sum_in_two_copies(t, x, shape);
    case BCAST:
        if (suits_tree(t, shape))
            return &node_tree_bcast;
        break;
    case ALLGATHER:
        if (suits_tree(t, shape) && x->bytes * (size_t)t->ranks <= RELAYED_BYTES)
            return &node_tree_allgather;
        break;
    default:
        if (f->reducer)
            return &node_fold;
    }
    return shape == BLOCKING || may_wait_for_receivers(t, x->collective) ? &node_single_copy
                                                                         : &node_stream;
}

void node_begin(transfer *x, team *t, const call *c, form shape)
{
    flow_describe(&x->flow, t, c);
    x->whole = c;
    transfer_begin(x, shape == BLOCKING ? &t->blocking : &t->nonblocking,
                   pick(&x->flow, &c->problem, shape));
}

/* Hosts pass over a blocking call that has no data, so not all ranks may be making it. */
static bool is_empty(const call *c)
{
    const collective which = c->problem.collective;
    return !c->problem.bytes && !c->spare && which != BARRIER && which != GATHERV &&
           which != SCATTERV && which != ALLTOALLV && which != ALLTOALLW;
}

status node_run(team *t, const call *c)
{
    channel *const blocking = &t->blocking;
    if (blocking->failure != STATUS_DONE || is_empty(c))
        return blocking->failure;
    transfer x;
    node_begin(&x, t, c, BLOCKING);
    if (c->withholds && x.algorithm->send == node_stream.send)
        x.flow.in = (blocks){.data = &c->in};
    else if (c->withholds) /* the others take sizes for granted */
        channel_fail(blocking, STATUS_TRUNCATED);
    if (!transfer_has_ended(&x))
        transfer_send(&x); /* a round ahead, so that nobody waits for a flag */
    for (unsigned turns = 0; !transfer_has_ended(&x);) {
        blocking->awaited = NOBODY;
        const bool has_sent = transfer_send(&x);
        if (!transfer_receive(&x) && !has_sent)
            channel_idle(blocking, !x.is_sending || !x.algorithm->send, &turns);
    }
    channel_end(blocking);
    return transfer_conclude(&x);
}

status node_peek(team *t, collective which, int root, size_t *bytes)
{
    const bool by_tree = which == BCAST && suits_tree(t, BLOCKING);
    return channel_peek(
        &t->blocking, by_tree ? hierarchy_toward(&t->trees[BY_PLACE], t->rank, root) : root, bytes);
}
