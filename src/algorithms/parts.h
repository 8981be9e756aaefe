/* What an algorithm's file needs: the words of its descriptor, and the pieces that several share.
 */
#pragma once

#include "algorithms/cost.h"
#include "algorithms/task.h"
#include "plan/shapes/double_tree.h"
#include "plan/shapes/fold.h"

/* Defines a descriptor. After the cost come Open MPI's number or 0, and any of the traits below. A
 * parameter's trait gives its default. */
#define ALGORITHM(which, name, build, cost, ...) \
    const algorithm which##_##name = {which, #name, build, cost, .number = __VA_ARGS__}
#define SEGMENT(bytes) .parameters[PARAMETER_SEGMENT] = {true, bytes}
#define RADIX(value) .parameters[PARAMETER_RADIX] = {true, value}
#define FANOUT(value) .parameters[PARAMETER_FANOUT] = {true, value}
#define WINDOW(value) .parameters[PARAMETER_WINDOW] = {true, value}
#define SLICE(bytes) .parameters[PARAMETER_SLICE] = {true, bytes}
#define WHEN(condition) .when = &when_##condition
#define DEVICE .on_device = true
#define BY_NODE .by_node = true
#define OVER(descriptor) BY_NODE, .between_nodes = &descriptor
#define INTER .between_groups = true

extern const condition when_ordered, when_commuting, when_apart, when_equal_and_apart;

/* Costs that an algorithm shares with its mirror image, or with those that it is a part of. */
formula knomial_cost, kary_cost, chains_cost, star_cost, double_tree_cost, binomial_blocks_cost,
    ring_cost, circulant_cost, bruck_cost, butterfly_cost, all_at_once_cost,
    circulant_pipeline_cost;
estimate all_pairs(const setting *s, size_t at_once);
estimate exchange_levels(const setting *s, bool collects);
estimate fold_cost(const setting *s, size_t bytes);
estimate folded_swaps(const setting *s, bool longest_goes_furthest);

/* A broadcast is not split into shares shorter than this. What is too short to share out among the
 * ranks goes through a tree of that radix. */
enum { SHORTEST_SHARE = 8, SHORT_RADIX = 4 };
/* The cost of a short message in a tree of SHORT_RADIX, which some algorithms fall back on. */
estimate short_cost(const setting *s);

/* Pipelines over any tree. */
void bcast_down(plan *p, const tree *t, span data, size_t segment_bytes);
void reduce_up(plan *p, const task *x, const tree *t);

/* Leaves this rank's block of the sum of x->ins in its place among `sums`. */
void sum_by_circulant(plan *p, const task *x, const blocks *sums);

/* The rest claim no rounds: they emit into the caller's. */

/* The halves of a barrier. */
void signal_up(plan *p, const tree *t);
void signal_down(plan *p, const tree *t);

/* One round of a pipeline over two trees. Going up, a rank adds its children's segments to its own,
 * and passes on the sum that it finished in the round before. */
void descend_double_tree(plan *p, const double_tree *t, span data, size_t size, size_t round);
void climb_branch(plan *p, const branch *b, span sum, span own, span finished);

/* With no segment size, each tree takes a half. */
static inline size_t double_tree_segment(const task *x, span whole)
{
    return x->segment ? x->segment : round_up(divide_up(whole.bytes, 2), x->unit);
}

/* Allgathers of x->outs. Nothing is sent to the rank `sated`, which has it all, or is NOBODY. */
void spread_by_bruck(plan *p, const task *x, int sated);
void spread_by_doubling(plan *p, const task *x, int sated);
void spread_one_place(plan *p, const task *x, int sated, int turn); /* turns 1 to ranks - 1 */

/* Brings each pair's vectors to its position. Gives the span that then holds this rank's share. */
span fold_in(plan *p, const task *x, const fold *f, span sum);

/* The task for slice i of a vector that goes through a ring, with a segment for each rank. */
static inline task slice_of(const task *x, size_t i)
{
    task part = *x;
    part.in = segment(x->in, x->segment * (size_t)x->ranks, i);
    part.out = segment(x->out, x->segment * (size_t)x->ranks, i);
    part.ins = split_evenly(part.in, x->ranks, x->unit);
    part.outs = split_evenly(part.out, x->ranks, x->unit);
    return part;
}

static inline size_t slice_count(const task *x)
{
    return segment_count(x->out, x->segment * (size_t)x->ranks);
}

static inline span claim_slots(plan *p, span whole, size_t segment_bytes)
{
    return plan_scratch(p,
                        segment_bytes ? smaller(whole.bytes, SLOTS * segment_bytes) : whole.bytes);
}

/* Room for segment i of `whole`. */
static inline span slot(span slots, span whole, size_t segment_bytes, size_t i)
{
    return subspan(slots, i % SLOTS * segment_bytes, segment(whole, segment_bytes, i).bytes);
}
