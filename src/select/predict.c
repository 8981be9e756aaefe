#include "select/predict.h"

#include "algorithms/cost.h"
#include "plan/shapes/tree.h"

enum { MOST_SHORT_SEGMENTS = 256, MOST_OPTIONS = 32, SMALL_RADIX = 8, LARGEST_CELL = 8 << 10 };

/* A token bucket lets about one eager message pass at once, if it has had the time to refill. A
 * call with a root leaves most links at rest for longer. */
static duration burst_time(const outline *o)
{
    const duration rest = (collective_has_root(o->collective) ? 2000000 : 600000) * NANOSECOND;
    return o->traits & TRAIT_SHAPED ? shorter(o->link.eager * link_per_byte(&o->link), rest) : 0;
}

/* Nothing overflows, because sizes stop growing where no memory could hold the data, or where the
 * slowest method would take a billion years. */
static size_t bytes_in_range(const outline *o, const setting *s)
{
    const bool is_vector = o->collective <= ALLREDUCE || o->collective >= SCAN;
    const size_t ranks = s->ranks + s->remote_ranks;
    const size_t blocks = is_vector ? 1 : ranks * (o->collective == ALLTOALL ? s->widest : 1);
    const duration slowest =
        s->link.latency + s->link.overhead + (s->link.per_byte + STEP_TIME) * s->crowd;
    return (size_t)shorter(smaller(o->bytes, MOST_BYTES / blocks),
                           (FOREVER >> 16) / (slowest * ranks));
}

/* The call, with no parameters yet. */
static setting setting_of(const outline *o)
{
    const size_t ranks = (size_t)o->ranks, nodes = (size_t)o->nodes, widest = (size_t)o->widest;
    const bool merges =
        o->traits & TRAIT_IN_ORDER || (o->traits & TRAIT_COMMUTES && !is_prefix_sum(o->collective));
    setting s = {{o->link.latency * NANOSECOND, o->link.overhead * NANOSECOND,
                  link_per_byte(&o->link), o->link.eager},
                 .train = o->link.kind == LINK_MEMORY ? 0 : smaller(o->link.eager, 16 * KiB),
                 .ranks = ranks,
                 .collective = o->collective,
                 .remote_ranks = (size_t)o->remote_ranks,
                 .crowd = nodes > 1 ? widest : 1, /* in memory, each rank copies for itself */
                 .cycle = o->traits & TRAIT_IN_ORDER  ? 0
                          : o->traits & TRAIT_REGULAR ? nodes
                                                      : ranks,
                 .nodes = merges ? nodes : ranks,
                 .widest = merges ? widest : 1,
                 .summing = collective_reduces(o->collective) ? REDUCE_PER_BYTE : 0,
                 .excess = o->excess,
                 .partners = (size_t)o->partners,
                 .processors = (size_t)o->processors,
                 .has_root = collective_has_root(o->collective),
                 .shares_memory = o->traits & TRAIT_SHARES_MEMORY,
                 .sends_empty = o->traits & TRAIT_SENDS_EMPTY,
                 .is_regular = o->traits & TRAIT_REGULAR,
                 .is_stream = o->link.kind == LINK_TCP,
                 .burst = burst_time(o)};
    s.bytes = bytes_in_range(o, &s);
    return s;
}

/* No more than the call waits for its links, beyond what a fast one would take. */
static duration saved_by_burst(const setting *s, formula *cost, duration time)
{
    setting fast = *s;
    fast.link.per_byte = shorter(s->link.per_byte, 400 * PICOSECOND);
    return shorter(time - shorter(time, total(cost(&fast))), s->burst);
}

/* Where nodes share them, a message delays all nodes, and ranks that wait take most of the turns.
 * Nor does the busiest rank get more of its processor than those beside it, unless they can leave
 * the call early. */
static duration time_on_processors(const setting *s, estimate e)
{
    const size_t messages = s->has_root ? 0 : 2 * smaller(e.peers, s->nodes - 1);
    return longer(5 * e.effort / (2 * s->processors),
                  divide_up(s->nodes, s->processors) * messages * s->link.overhead);
}

static duration time_of(setting *s, const method *how)
{
    const algorithm *const a = how->algorithm;
    s->radix = larger(how->value[PARAMETER_RADIX], 2);
    s->fanout = larger(how->value[PARAMETER_FANOUT], 1);
    s->window = how->value[PARAMETER_WINDOW];
    s->segment = how->value[PARAMETER_SEGMENT];
    s->slice = how->value[PARAMETER_SLICE];
    s->cell = how->value[PARAMETER_CELL];
    s->carrier = a->carrier ? a->carrier->cost : NULL;
    s->fragment = how->value[PARAMETER_FRAGMENT];
    s->threshold = how->value[PARAMETER_THRESHOLD];
    s->between = a->between_nodes ? a->between_nodes->cost : NULL;
    if (s->ranks + s->remote_ranks == 1)
        return 0;
    const estimate e = a->cost(s);
    duration time = total(e) - (s->burst ? saved_by_burst(s, a->cost, total(e)) : 0);
    if (s->processors)
        time = half_overlapped(time, time_on_processors(s, e));
    /* A near-tie goes to two levels, whose cost does not depend on which ranks are neighbours. */
    const bool is_star = s->has_root && has_rank_blocks(s->collective) && s->is_regular;
    const bool could_merge = a->build && !a->by_node && s->widest > 1 &&
                             !only_pairs_know_sizes(s->collective) && !is_star;
    time += could_merge ? time / (s->is_regular ? 20 : 4) : 0;
    return time * (e.scratch > MUCH_SCRATCH ? 2 : 1) * (e.peers > MANY_PEERS ? 16 : 1);
}

duration predict_for(const outline *o, const method *how)
{
    setting s = setting_of(o);
    return time_of(&s, how);
}

duration predict(const problem *x, const method *how, const link_model *preference)
{
    const outline o = outline_of(x, preference);
    return predict_for(&o, how);
}

typedef struct {
    size_t count, values[MOST_OPTIONS];
} options;

/* For each number of levels, the smallest radix that needs no more. Small ones may leave the last
 * level nearly empty, and powers of two may fit the nodes and the switches. */
static void add_radices(options *to, size_t ranks)
{
    for (size_t radix = 2, fewest = SIZE_MAX; radix <= LARGEST_RADIX && fewest > 1; radix++) {
        const size_t levels = levels_to(ranks, radix);
        if (levels < fewest || radix < SMALL_RADIX || is_power_of_two((int)radix))
            to->values[to->count++] = radix;
        fewest = levels;
    }
}

/* Powers of two. The first that is above `limit` gives way to it, since the formulas take all
 * pieces as equal, and might count those as shorter. */
static void add_sizes(options *to, size_t below, size_t least, size_t limit)
{
    to->values[to->count++] = 0;
    for (size_t power = 256; power <= 4 * MiB; power *= 2) {
        const size_t size = power / 2 < limit ? smaller(power, limit) : power;
        if (size >= least && size < below)
            to->values[to->count++] = size;
    }
}

/* Planning takes time for each segment. More are worth it if that makes them eager. */
static size_t shortest_segment(const setting *s)
{
    const size_t size = s->bytes / MOST_SHORT_SEGMENTS;
    return larger(KiB, smaller(size > s->link.eager ? 2 * size : size, 32 * KiB));
}

static void list_options(options *to, const outline *o, const setting *s, const algorithm *a,
                         parameter which)
{
    const bool slices_vector = o->collective <= ALLREDUCE || a == &REDUCE_SCATTER_node_exchange;
    const size_t times = a == &REDUCE_SCATTER_node_exchange ? s->ranks : 1;
    const size_t for_blocks = a->carrier ? link_segment(&o->link) : 0;
    const size_t limit = for_blocks ? for_blocks : s->is_stream ? s->link.eager : 0;
    /* A sparse exchange must not involve all ranks just to have its blocks cut. */
    const bool stay_whole =
        (s->partners && !s->sends_empty) || o->traits & TRAIT_KEEPS_BLOCKS_WHOLE;
    to->count = 0;
    /* Between groups, not all ranks know the same sizes. Nor do they where blocks differ. */
    if (!a->parameters[which].taken || a->between_groups ||
        (only_pairs_know_sizes(o->collective) &&
         (!a->carrier || (which == PARAMETER_SEGMENT && stay_whole))))
        to->values[to->count++] = a->parameters[which].preset;
    else if (which == PARAMETER_RADIX)
        add_radices(to, a->by_node ? s->nodes : s->ranks);
    else if (which == PARAMETER_SEGMENT)
        add_sizes(to, s->bytes,
                  larger(shortest_segment(s), a->carrier ? s->bytes / MOST_EARLY_SEGMENTS : 0),
                  limit);
    else
        add_sizes(to, s->bytes * times + s->excess,
                  slices_vector ? smaller(16 * KiB, s->link.eager) : 256,
                  slices_vector ? limit : 0);
}

/* Tries rising radices until they are clearly too wide, and gives the least time. */
static duration try_radices(candidate *best, setting *s, method *how, const options *radices)
{
    duration least = FOREVER / 2;
    for (size_t i = 0; i < radices->count; i++) {
        how->value[PARAMETER_RADIX] = radices->values[i];
        const duration time = time_of(s, how);
        if (time < best->time)
            *best = (candidate){*how, time};
        if (time > least + least / 2)
            break;
        least = shorter(least, time);
    }
    return least;
}

/* As segments grow, the time falls and then rises, but for a step at the eager limit. */
static duration try_segments(candidate *best, setting *s, method *how, const options *segments,
                             const options *radices)
{
    const size_t slice = how->value[PARAMETER_SLICE];
    how->value[PARAMETER_SEGMENT] = segments->values[0];
    const duration uncut = try_radices(best, s, how, radices);
    duration least = uncut, before = FOREVER / 2;
    for (size_t i = 1; i < segments->count && (!slice || segments->values[i] < slice); i++) {
        const size_t size = how->value[PARAMETER_SEGMENT] = segments->values[i];
        const duration time = try_radices(best, s, how, radices);
        if (time == uncut || time > before + (size / 2 <= s->link.eager ? before / 4 : 0))
            break;
        least = shorter(least, before = time);
    }
    return least;
}

static candidate best_with_cell(const outline *o, setting *s, const algorithm *a, size_t cell)
{
    options radices, segments, slices;
    list_options(&radices, o, s, a, PARAMETER_RADIX);
    list_options(&segments, o, s, a, PARAMETER_SEGMENT);
    list_options(&slices, o, s, a, PARAMETER_SLICE);
    method how = method_of(a);
    how.value[PARAMETER_CELL] = cell;
    candidate best = {how, FOREVER};
    duration before = FOREVER / 2;
    for (size_t i = 0; i < slices.count; i++) {
        how.value[PARAMETER_SLICE] = slices.values[i];
        const duration time = try_segments(&best, s, &how, &segments, &radices);
        if (time > before + before / 32) /* past the best slice */
            break;
        before = i ? time : before;
    }
    return best;
}

/* Where most blocks are empty, cells are best used only for their labels. */
static candidate best_of(const outline *o, setting *s, const algorithm *a)
{
    const size_t preset = a->parameters[PARAMETER_CELL].preset;
    if (!a->carrier || s->bytes <= preset)
        return best_with_cell(o, s, a, smaller(s->bytes, preset));
    const candidate apart = best_with_cell(o, s, a, preset);
    const candidate enclosed = s->bytes <= LARGEST_CELL ? best_with_cell(o, s, a, s->bytes) : apart;
    return enclosed.time <= apart.time ? enclosed : apart;
}

static size_t rank(const problem *x, const outline *o, bool plans, candidate *ranked)
{
    setting s = setting_of(o);
    /* On one node, or with a node for each rank, there is only one level. But allgathers and most
     * allreduces have no other way to go in slices. */
    const bool has_levels =
        o->nodes > 1 && (o->widest > 1 || o->collective == ALLGATHER ||
                         o->collective == ALLGATHERV || o->collective == ALLREDUCE);
    size_t count = 0;
    FOR_EACH_ALGORITHM_OF (x->collective, a) {
        if (!a->steps != plans || !algorithm_applies(a, x) || (a->by_node && !has_levels))
            continue;
        const method preset = method_of(a);
        const candidate next =
            plans ? best_of(o, &s, a) : (candidate){preset, time_of(&s, &preset)};
        size_t place = count++;
        for (; place > 0 && next.time < ranked[place - 1].time; place--)
            ranked[place] = ranked[place - 1];
        ranked[place] = next;
    }
    return count;
}

size_t rank_candidates(const problem *x, const link_model *preference,
                       candidate ranked[MOST_CANDIDATES])
{
    const outline o = outline_of(x, preference);
    return rank(x, &o, true, ranked);
}

size_t rank_candidates_for(const problem *x, const outline *o, candidate ranked[MOST_CANDIDATES])
{
    return rank(x, o, true, ranked);
}

size_t rank_shm_candidates(const problem *x, candidate ranked[MOST_CANDIDATES])
{
    const outline o = outline_of(x, &(link_model){0});
    return rank(x, &o, false, ranked);
}
