#include "cost/predict.h"

#include "algorithms/cost.h"
#include "cost/outline.h"
#include "shapes/tree.h"

/* Memory that grows with the data, and a connection to every rank, cost more than their time. */
enum { MUCH_SCRATCH = 64000000, MANY_PEERS = 4096 };
/* Planning takes time for each segment. */
enum { MOST_SHORT_SEGMENTS = 256, MOST_OPTIONS = 32 };

/* Nothing overflows, because sizes stop growing where no memory could hold the data, or where the
 * slowest method would take billions of years. */
static size_t bytes_in_range(const outline *o, const setting *s)
{
    const bool is_vector = o->collective <= ALLREDUCE || o->collective >= SCAN;
    const size_t blocks =
        is_vector ? 1 : s->ranks * (o->collective == ALLTOALL ? (size_t)o->widest : 1);
    const duration slowest = s->latency + s->overhead + (s->per_byte + STEP_TIME) * s->crowd;
    return (size_t)shorter(smaller(o->bytes, MOST_BYTES / blocks),
                           (FOREVER >> 12) / (slowest * s->ranks));
}

/* The call, with no parameters yet. */
static setting setting_of(const outline *o)
{
    const size_t ranks = (size_t)o->ranks, widest = (size_t)o->widest;
    const size_t crowd = o->nodes > 1 ? widest : 1; /* in memory, each rank copies for itself */
    const bool merges = o->traits & (TRAIT_COMMUTES | TRAIT_IN_ORDER);
    setting s = {o->link.latency * NANOSECOND,
                 o->link.overhead * NANOSECOND,
                 link_per_byte(&o->link),
                 o->link.eager,
                 crowd,
                 o->traits & TRAIT_IN_ORDER ? 1 : crowd,
                 ranks,
                 .nodes = merges ? (size_t)o->nodes : ranks,
                 .widest = merges ? widest : 1,
                 .reduces = collective_reduces(o->collective),
                 .in_order = o->traits & TRAIT_IN_ORDER,
                 .shares_memory = o->traits & TRAIT_SHARES_MEMORY,
                 .is_stream = o->link.kind == LINK_TCP};
    s.bytes = bytes_in_range(o, &s);
    return s;
}

static duration time_of(setting *s, const method *how)
{
    const algorithm *const a = how->algorithm;
    s->radix = larger(how->value[PARAMETER_RADIX], 2);
    s->fanout = larger(how->value[PARAMETER_FANOUT], 1);
    s->window = how->value[PARAMETER_WINDOW];
    s->segment = how->value[PARAMETER_SEGMENT];
    s->slice = how->value[PARAMETER_SLICE];
    s->between = a->between_nodes ? a->between_nodes->cost : NULL;
    const estimate e = s->ranks > 1 ? a->cost(s) : (estimate){0};
    return (e.lead + e.work) * (e.scratch > MUCH_SCRATCH ? 2 : 1) * (e.peers > MANY_PEERS ? 16 : 1);
}

duration predict(const problem *x, const method *how, const link_model *wish)
{
    const outline o = outline_of(x, wish);
    setting s = setting_of(&o);
    return time_of(&s, how);
}

typedef struct {
    size_t count, values[MOST_OPTIONS];
} options;

/* For each number of levels, the smallest radix that needs no more. */
static options radices_for(size_t ranks)
{
    options o = {1, {2}};
    for (size_t radix = 3, levels = levels_to(ranks, 2); radix <= LARGEST_RADIX && levels > 1;
         radix++)
        if (levels_to(ranks, radix) < levels) {
            levels = levels_to(ranks, radix);
            o.values[o.count++] = radix;
        }
    return o;
}

static options sizes_below(size_t bytes, size_t least)
{
    options o = {1, {0}};
    for (size_t size = 4 * MiB; size >= least; size /= 2)
        if (size < bytes)
            o.values[o.count++] = size;
    return o;
}

static options options_for(const outline *o, const algorithm *a, parameter which)
{
    const bool slices_vector = o->collective <= ALLREDUCE || o->collective == REDUCE_SCATTER;
    const size_t times = o->collective == REDUCE_SCATTER ? (size_t)o->ranks : 1;
    const bool merges = a->by_node && o->traits & (TRAIT_COMMUTES | TRAIT_IN_ORDER);
    /* Between groups, not all ranks know the same sizes. Nor do they where blocks differ. */
    const bool keeps_preset = !a->parameters[which].taken || a->between_groups ||
                              o->collective == ALLTOALLV || o->collective == ALLTOALLW;
    if (!keeps_preset && which == PARAMETER_RADIX)
        return radices_for((size_t)(merges ? o->nodes : o->ranks));
    if (!keeps_preset && which == PARAMETER_SEGMENT)
        return sizes_below(o->bytes,
                           larger(KiB, smaller(o->bytes / MOST_SHORT_SEGMENTS, 32 * KiB)));
    if (!keeps_preset && which == PARAMETER_SLICE)
        return sizes_below(smaller(o->bytes, 8 * MiB) * times, slices_vector ? 32 * KiB : 256);
    return (options){1, {a->parameters[which].preset}};
}

static candidate best_of(const outline *o, setting *s, const algorithm *a)
{
    const options radices = options_for(o, a, PARAMETER_RADIX);
    const options segments = options_for(o, a, PARAMETER_SEGMENT);
    const options slices = options_for(o, a, PARAMETER_SLICE);
    candidate best = {method_of(a), FOREVER};
    method how = best.method;
    for (size_t i = 0; i < slices.count; i++)
        for (size_t j = 0; j < segments.count; j++)
            for (size_t k = 0; k < radices.count; k++) {
                how.value[PARAMETER_SLICE] = slices.values[i];
                how.value[PARAMETER_SEGMENT] = segments.values[j];
                how.value[PARAMETER_RADIX] = radices.values[k];
                const duration time = time_of(s, &how);
                if (time < best.time)
                    best = (candidate){how, time};
            }
    return best;
}

size_t rank_candidates(const problem *x, const link_model *wish, candidate ranked[ALGORITHMS])
{
    const outline o = outline_of(x, wish);
    setting s = setting_of(&o);
    /* On one node, or with a node for each rank, there is only one level. But an allgather has no
     * other way to go in slices. */
    const bool has_levels = o.nodes > 1 && (o.widest > 1 || o.collective == ALLGATHER);
    size_t count = 0;
    FOR_EACH_ALGORITHM (a) {
        if (!algorithm_applies(a, x) || (a->by_node && !has_levels))
            continue;
        const candidate next = best_of(&o, &s, a);
        size_t place = count++;
        for (; place > 0 && next.time < ranked[place - 1].time; place--)
            ranked[place] = ranked[place - 1];
        ranked[place] = next;
    }
    return count;
}
