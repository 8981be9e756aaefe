/* Picks the way of moving data. The thresholds were measured as docs/performance.md describes. */
#include "node/collectives.h"

#include "node/direct.h"
#include "node/exchange.h"
#include "node/pairwise.h"
#include "node/relay.h"

/* Up to here, all blocks together travel along a tree. */
#define RELAYED_BYTES (4 * KiB)
/* From here on, zero copy pays for its two handshakes. Single copy never does so sooner. */
#define ZERO_COPY_BYTES (16 * KiB)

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
    const bool crowded = f->team->node->crowded;
    if (ranks <= 2 || (which == REDUCE && ranks <= FAN_IN && (ranks == 3 || crowded)))
        return false;
    return f->longest > (crowded ? 16 * KiB : larger(BRIEF_BYTES, 512 * ranks)) &&
           exchange_can_slice(f);
}

static size_t single_copy_threshold_of_pair(const flow *f)
{
    const processor *const p = f->team->node->processor;
    if (f->streams) /* the rings win again, since they can write past the cache */
        return SIZE_MAX;
    return f->reducer  ? p->single_copy_sum
           : f->mutual ? p->single_copy_both_ways
                       : p->single_copy_one_way;
}

/* The block size from which single copy pays for its two handshakes and its system calls. */
static size_t single_copy_threshold(const flow *f, const problem *x)
{
    const bool crowded = f->team->node->crowded;
    if (x->ranks == 2 && !crowded)
        return single_copy_threshold_of_pair(f);
    if (f->reducer)
        return crowded || x->ranks > FAN_IN ? SIZE_MAX : 64 * KiB * (size_t)x->ranks;
    /* Many readers share one copy in a ring, but would contend for its pages. */
    return x->collective == GATHER || f->personal ? 32 * KiB : SIZE_MAX;
}

/* The ways that would gain. Whether the buffers allow them is found out in a handshake. */
static reach direct_ways(const flow *f, const problem *x)
{
    const node *const n = f->team->node;
    if (f->longest < ZERO_COPY_BYTES || x->ranks == 1 || (x->collective == ALLTOALL && x->in_place))
        return UNREACHABLE;
    const size_t each = f->reducer ? 2 * f->longest / (size_t)x->ranks : f->longest;
    return (n->single_copy && f->longest >= single_copy_threshold(f, x) ? THROUGH_KERNEL : 0) |
           (n->heap && each >= ZERO_COPY_BYTES ? THROUGH_HEAP : 0);
}

static status reduce(const flow *f, const problem *x, int root)
{
    const reach ways = f->reducer ? direct_ways(f, x) : UNREACHABLE;
    if (ways) {
        const status outcome = direct_reduce(f, root, ways);
        if (outcome != STATUS_PENDING)
            return outcome;
    }
    if (f->reducer && gains_by_slicing(f, x->collective))
        exchange_sliced(f);
    else if (x->ranks > FAN_IN)
        relay_reduce(f, root, x->commutes ? BY_PLACE : BY_RANK);
    else
        exchange(f);
    return STATUS_DONE;
}

/* A gather needs no tree: its root takes in every block anyway, and fetches all flags at once. */
static void move(const flow *f, const problem *x, int root)
{
    const bool wide = x->ranks > FAN_IN, small = x->bytes * (size_t)x->ranks <= RELAYED_BYTES;
    const reach ways = direct_ways(f, x);
    if (wide && x->collective == BCAST)
        relay_bcast(f, root);
    else if (wide && small && x->collective == SCATTER)
        relay_scatter(f, root);
    else if (wide && small && x->collective == ALLGATHER)
        relay_allgather(f);
    else if (!ways || !direct_copy(f, x->collective, ways))
        exchange(f);
}

/* A receiver with room to spare is erroneous, but common. It takes the root's size for its own. */
static size_t roots_size(team *t, const problem *x)
{
    const int source =
        x->ranks > FAN_IN ? hierarchy_toward(&t->trees[BY_PLACE], x->rank, x->root) : x->root;
    return channel_await_size(&t->blocking, source, t->blocking.last_step + 1);
}

static status run_flow(team *t, const call *c)
{
    const problem *const x = &c->problem;
    const int root = collective_has_root(x->collective) ? x->root : NOBODY;
    flow f;
    flow_describe(&f, t, c);
    t->blocking.block_bytes = f.longest;
    if (is_pairwise(x->collective))
        return pairwise(&f);
    switch (x->collective) {
    case BARRIER:
        return reduce(&f, x, root);
    case REDUCE:
    case ALLREDUCE:
        return f.longest ? reduce(&f, x, root) : STATUS_DONE;
    case BCAST:
    case GATHER:
    case SCATTER:
    case ALLGATHER:
    case ALLGATHERV:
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

status node_run(team *t, const call *c)
{
    const problem *const x = &c->problem;
    const size_t bytes =
        x->collective == BCAST && x->rank != x->root && x->bytes ? roots_size(t, x) : x->bytes;
    if (bytes >= x->bytes)
        return run_flow(t, c);
    call shorter = *c;
    shorter.problem.bytes = bytes;
    return run_flow(t, &shorter);
}
