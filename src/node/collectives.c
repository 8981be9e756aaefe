/* Picks the way of moving data. The thresholds were measured as docs/performance.md describes. */
#include "node/collectives.h"

#include "node/brief.h"
#include "node/direct.h"
#include "node/exchange.h"
#include "node/pairwise.h"
#include "node/relay.h"

/* Up to here, all blocks together travel along a tree. */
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

/* Slicing costs a second step, and saves each taker from reading every rank's whole vector. */
static bool gains_by_slicing(const flow *f, collective which)
{
    const size_t ranks = (size_t)f->team->ranks;
    if (which == REDUCE && (ranks <= 3 || f->team->node->crowded))
        return false;
    const bool reads_are_cheap = ranks == 2 || f->team->node->crowded;
    return f->longest > (reads_are_cheap ? 16 * KiB : larger(BRIEF_BYTES, 512 * ranks)) &&
           exchange_can_slice(f);
}

static bool gains_by_single_copy(const flow *f, const problem *x)
{
    if (!f->team->node->single_copy || (x->collective == ALLTOALL && x->in_place))
        return false;
    if (x->collective == BCAST || x->collective == ALLGATHER)
        /* Many readers of one block share its copy in the ring, but contend for its pages. */
        return x->ranks == 2 && x->bytes >= 16 * KiB;
    return x->bytes >= (f->team->node->crowded ? 256 * KiB : 16 * KiB);
}

static void reduce(const flow *f, const problem *x, int root)
{
    if (f->reducer && gains_by_slicing(f, x->collective))
        exchange_sliced(f);
    else if (x->ranks > FAN_IN)
        relay_reduce(f, root, x->commutes ? BY_PLACE : BY_RANK);
    else
        exchange(f);
}

static void move(const flow *f, const problem *x, int root)
{
    const bool wide = x->ranks > FAN_IN, small = x->bytes * (size_t)x->ranks <= RELAYED_BYTES;
    if (wide && x->collective == BCAST)
        relay_bcast(f, root);
    else if (wide && small && x->collective == SCATTER)
        relay_scatter(f, root);
    else if (wide && small && x->collective != ALLTOALL)
        relay_gather(f, root);
    else if (!gains_by_single_copy(f, x) || !direct_copy(f, x->collective, root))
        exchange(f);
}

status node_run(team *t, const call *c)
{
    const problem *const x = &c->problem;
    const int root = collective_has_root(x->collective) ? x->root : NOBODY;
    flow f;
    flow_describe(&f, t, c);
    switch (x->collective) {
    case GATHERV:
    case SCATTERV:
    case ALLTOALLV:
    case ALLTOALLW:
        return pairwise(&f);
    case BARRIER:
        reduce(&f, x, root);
        break;
    case REDUCE:
    case ALLREDUCE:
        if (f.longest)
            reduce(&f, x, root);
        break;
    case BCAST:
    case GATHER:
    case SCATTER:
    case ALLGATHER:
    case ALLTOALL:
        if (f.longest)
            move(&f, x, root);
        break;
    default:
        if (f.longest)
            exchange(&f);
    }
    return STATUS_DONE;
}
