/* Collectives between two groups that go through each group's rank 0, its leader: an ordinary
 * collective within a group on one or both sides of a message across. */
#include "algorithms/parts.h"

/* Above this, passing blocks through inner ranks costs more than it saves. */
enum { LARGEST_FORWARDED_BLOCK = 4 << 10 };

static int remote(const task *x, int rank)
{
    return x->ranks + rank;
}

static task within_group(const task *x)
{
    task part = *x;
    part.root = part.remote_ranks = 0;
    return part;
}

static span leaders_scratch(plan *p, const task *x, size_t bytes)
{
    return plan_scratch(p, x->rank == 0 ? bytes : 0);
}

/* Each of the next two gives the span that holds the result, which is empty but at the leader. */
static span reduce_to_leader(plan *p, const task *x)
{
    task part = within_group(x);
    part.out = leaders_scratch(p, x, x->in.bytes);
    REDUCE_binomial.build(p, &part);
    return part.out;
}

static span gather_to_leader(plan *p, const task *x)
{
    task part = within_group(x);
    part.outs = equal_blocks(leaders_scratch(p, x, (size_t)x->ranks * x->bytes), x->bytes);
    (x->bytes <= LARGEST_FORWARDED_BLOCK ? GATHER_binomial.build : GATHER_linear.build)(p, &part);
    return part.outs.whole;
}

static void scatter_from_leader(plan *p, const task *x, blocks all)
{
    task part = within_group(x);
    part.ins = all;
    const bool forwarded = !all.starts && x->bytes <= LARGEST_FORWARDED_BLOCK;
    (forwarded ? SCATTER_binomial.build : SCATTER_linear.build)(p, &part);
}

static void bcast_from_leader(plan *p, const task *x)
{
    const task part = within_group(x);
    BCAST_binomial.build(p, &part);
}

static void cross(plan *p, const task *x, int remote_rank, span leaving, span arriving)
{
    if (!plan_round(p))
        return;
    plan_recv(p, remote(x, remote_rank), arriving);
    plan_send(p, remote(x, remote_rank), leaving);
}

static void leaders_swap(plan *p, const task *x, span leaving, span arriving)
{
    if (x->rank == 0)
        cross(p, x, 0, leaving, arriving);
}

static const span nothing;

static void inter_barrier(plan *p, const task *x)
{
    if (!plan_round(p))
        return;
    tree t;
    tree_knomial(&t, x->ranks, x->rank, 0, 2);
    signal_up(p, &t);
    if (x->rank == 0) {
        plan_await(p, remote(x, 0));
        plan_signal(p, remote(x, 0));
    }
    signal_down(p, &t);
}

/* One pipeline, in which the root is the parent of the other group's leader. */
static void inter_bcast(plan *p, const task *x)
{
    size_t i;
    if (x->root >= 0) {
        tree t;
        tree_knomial(&t, x->ranks, x->rank, 0, 2);
        if (t.parent == NOBODY)
            t.parent = remote(x, x->root);
        bcast_down(p, &t, x->out, x->segment);
    } else if (plan_rounds(p, segment_count(x->out, x->segment), &i)) {
        plan_send(p, remote(x, 0), segment(x->out, x->segment, i));
    }
}

/* In the root's group only the root has a buffer, so the others emit nothing. */
static void inter_reduce(plan *p, const task *x)
{
    if (x->root < 0)
        cross(p, x, 0, nothing, x->out);
    else
        cross(p, x, x->root, reduce_to_leader(p, x), nothing);
}

static void inter_gather(plan *p, const task *x)
{
    if (x->root < 0)
        cross(p, x, 0, nothing, x->out);
    else
        cross(p, x, x->root, gather_to_leader(p, x), nothing);
}

static void inter_scatter(plan *p, const task *x)
{
    if (x->root < 0) {
        cross(p, x, 0, x->in, nothing);
        return;
    }
    const span all = leaders_scratch(p, x, (size_t)x->ranks * x->bytes);
    cross(p, x, x->root, nothing, all);
    scatter_from_leader(p, x, equal_blocks(all, x->bytes));
}

static void inter_allreduce(plan *p, const task *x)
{
    leaders_swap(p, x, reduce_to_leader(p, x), x->out);
    bcast_from_leader(p, x);
}

static void inter_allgather(plan *p, const task *x)
{
    leaders_swap(p, x, gather_to_leader(p, x), x->out);
    bcast_from_leader(p, x);
}

/* Only the other group knows the sizes of this one's blocks, so its leader collects them. */
static void inter_allgatherv(plan *p, const task *x)
{
    cross(p, x, 0, x->in, x->rank == 0 ? block(&x->outs, 0) : nothing);
    if (x->rank == 0)
        for (batch b = plan_batch(p, 1, x->remote_ranks); b.first < b.end; b.first++)
            plan_recv(p, remote(x, b.first), block(&x->outs, b.first));
    bcast_from_leader(p, x);
}

static void inter_reduce_scatter(plan *p, const task *x)
{
    const span theirs = leaders_scratch(p, x, x->in.bytes);
    leaders_swap(p, x, reduce_to_leader(p, x), theirs);
    scatter_from_leader(p, x, blocks_in(theirs, x->ins));
}

/* Data goes up to one group's leader, across, and down from the other's. */
typedef struct {
    formula *up, *down;       /* NULL where the data is at a root */
    size_t from, to;          /* the sizes of the groups */
    size_t own, across, each; /* bytes */
} way;

static estimate way_cost(const setting *s, way w)
{
    return then(then(part_cost(s, w.up, w.from, w.own, true), one_message(s, w.across, 1)),
                part_cost(s, w.down, w.to, w.each, false));
}

static estimate slower(estimate a, estimate b)
{
    return total(a) > total(b) ? a : b;
}

static estimate blocks_cost(const setting *s)
{
    setting whole = *s;
    whole.segment = 0;
    return (s->bytes <= LARGEST_FORWARDED_BLOCK ? binomial_blocks_cost : star_cost)(&whole);
}

static estimate vector_cost(const setting *s)
{
    const size_t n = s->bytes, a = s->ranks, b = s->remote_ranks;
    return slower(way_cost(s, (way){knomial_cost, knomial_cost, a, b, n, n, n}),
                  way_cost(s, (way){knomial_cost, knomial_cost, b, a, n, n, n}));
}

static estimate bcast_cost(const setting *s)
{
    const size_t first = s->ranks > 1 && s->segment ? smaller(s->segment, s->bytes) : s->bytes;
    return way_cost(s, (way){NULL, knomial_cost, 1, s->ranks, 0, first, s->bytes});
}

static estimate rooted_blocks_cost(const setting *s)
{
    return way_cost(s, (way){blocks_cost, NULL, s->ranks, 1, s->bytes, s->ranks * s->bytes, 0});
}

static estimate allgather_cost(const setting *s)
{
    const size_t n = s->bytes, a = s->ranks, b = s->remote_ranks;
    return slower(way_cost(s, (way){blocks_cost, knomial_cost, a, b, n, a * n, a * n}),
                  way_cost(s, (way){blocks_cost, knomial_cost, b, a, n, b * n, b * n}));
}

static estimate direct_way_cost(const setting *s, size_t from, size_t to)
{
    setting whole = *s;
    whole.segment = 0;
    return then(part_cost(&whole, star_cost, from + 1, s->bytes, false),
                part_cost(s, knomial_cost, to, from * s->bytes, false));
}

static estimate allgatherv_cost(const setting *s)
{
    return slower(direct_way_cost(s, s->ranks, s->remote_ranks),
                  direct_way_cost(s, s->remote_ranks, s->ranks));
}

static estimate reduce_scatter_cost(const setting *s)
{
    const size_t a = s->ranks, b = s->remote_ranks, n = a * s->bytes;
    return slower(way_cost(s, (way){knomial_cost, blocks_cost, a, b, n, n, n / b}),
                  way_cost(s, (way){knomial_cost, blocks_cost, b, a, n, n, n / a}));
}

ALGORITHM(BARRIER, inter, inter_barrier, vector_cost, 0, INTER);
ALGORITHM(BCAST, inter, inter_bcast, bcast_cost, 0, SEGMENT(128 * KiB), INTER);
ALGORITHM(REDUCE, inter, inter_reduce, vector_cost, 0, SEGMENT(128 * KiB), INTER);
ALGORITHM(ALLREDUCE, inter, inter_allreduce, vector_cost, 0, SEGMENT(128 * KiB), INTER);
ALGORITHM(GATHER, inter, inter_gather, rooted_blocks_cost, 0, INTER);
ALGORITHM(SCATTER, inter, inter_scatter, rooted_blocks_cost, 0, INTER);
ALGORITHM(ALLGATHER, inter, inter_allgather, allgather_cost, 0, SEGMENT(128 * KiB), INTER);
ALGORITHM(ALLGATHERV, inter, inter_allgatherv, allgatherv_cost, 0, SEGMENT(128 * KiB), INTER);
ALGORITHM(REDUCE_SCATTER, inter, inter_reduce_scatter, reduce_scatter_cost, 0, SEGMENT(128 * KiB),
          INTER);
ALGORITHM(REDUCE_SCATTER_BLOCK, inter, inter_reduce_scatter, reduce_scatter_cost, 0,
          SEGMENT(128 * KiB), INTER);
