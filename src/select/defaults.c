#include "select/defaults.h"

#include <string.h>

/* Each thread keeps its latest answers, so that no lock is needed. */
enum { SET_BITS = 5, WAYS = 2 };

typedef struct {
    outline question;
    method answer;
} memo;

typedef method strategy(const problem *x, const outline *o);

static _Thread_local memo memos[1 << SET_BITS][WAYS];

static memo *set_for(const outline *o)
{
    const uint64_t mixed = (o->bytes * 67 + o->collective) * 8191 + (uint64_t)o->ranks;
    return memos[hash_bits(mixed, SET_BITS)];
}

__attribute__((noinline)) static method fastest(const problem *x, const outline *o)
{
    candidate ranked[MOST_CANDIDATES];
    const size_t count = rank_candidates_for(x, o, ranked);
    /* Short scans in a row overlap along a chain, as in the hosts, so any other must gain clearly.
     */
    for (size_t i = 0; is_prefix_sum(x->collective) && o->bytes <= o->link.eager && i < count; i++)
        if (!strcmp(ranked[i].method.algorithm->name, "linear") &&
            ranked[i].time < 2 * ranked[0].time)
            return ranked[i].method;
    return ranked[0].method;
}

static method remembered(const problem *x, const outline *o, strategy *choose)
{
    memo *const set = set_for(o);
    for (size_t way = 0; way < WAYS; way++)
        if (outlines_equal(&set[way].question, o))
            return set[way].answer;
    memmove(set + 1, set, (WAYS - 1) * sizeof *set);
    set[0] = (memo){*o, choose(x, o)};
    return set[0].answer;
}

method best_method(const problem *x, const outline *o)
{
    return remembered(x, o, fastest);
}

/* An alltoallv may be sparse, and so goes directly until a survey says otherwise. A sender to a
 * root never hears of the other blocks. So its cell takes the link a part of a message's overhead,
 * and cells must gain so much on short blocks that they cost long ones little. */
static method for_unknown_sizes(const problem *x, const outline *o)
{
    enum { SMALLEST_CELL = 128, LARGEST_CELL = 1024, LEAST_GAIN = 3 };
    const bool swaps = is_all_to_all(x->collective);
    const method direct =
        method_of(algorithm_named(x->collective, swaps && x->in_place ? "in_place" : "linear"));
    if (swaps)
        return direct;
    outline filled = *o;
    for (filled.bytes = LARGEST_CELL; filled.bytes > SMALLEST_CELL; filled.bytes /= 2)
        if (filled.bytes * link_per_byte(&o->link) <= o->link.overhead * NANOSECOND / 4)
            break;
    const method best = fastest(x, &filled);
    return LEAST_GAIN * predict_for(&filled, &best) <= predict_for(&filled, &direct) ? best
                                                                                     : direct;
}

method default_method(const problem *x, const link_model *preference)
{
    /* Two ranks just swap, so they need not agree on the sizes. */
    if (x->collective == ALLGATHERV && x->ranks == 2 && !x->remote_ranks)
        return method_of(&ALLGATHERV_ring);
    outline o = outline_of(x, preference);
    if (!only_pairs_know_sizes(x->collective) || x->remote_ranks || is_neighborhood(x->collective))
        return best_method(x, &o);
    o.bytes = 0;
    return remembered(x, &o, for_unknown_sizes);
}
