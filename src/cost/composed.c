#include "cost/composed.h"

/* On the node path: a flag's way to another core, and a byte's. */
#define FLAG_TIME (150 * NANOSECOND)
#define SHARED_PER_BYTE (80 * PICOSECOND)

duration time_within(collective which, size_t ranks, size_t bytes, bool shares_memory)
{
    if (ranks <= 1)
        return 0;
    const bool has_blocks = which == GATHER || which == SCATTER;
    const size_t copies = has_blocks ? ranks : which == REDUCE ? 2 : 1;
    if (shares_memory)
        return FLAG_TIME * levels_to(ranks, 4) + SHARED_PER_BYTE * bytes * copies;
    const link_model *const memory = &built_in_links[LINK_MEMORY];
    const size_t levels = has_blocks ? 1 : levels_to(ranks, 4);
    const size_t messages = has_blocks ? ranks - 1 : smaller(ranks - 1, 3 * levels);
    return levels * memory->latency * NANOSECOND +
           messages * (memory->overhead * NANOSECOND + bytes * link_per_byte(memory));
}

formula *formula_behind(const algorithm *a)
{
    if (!a->by_node)
        return formula_of(a);
    return formula_of(a->between_nodes ? a->between_nodes : &catalogue[ALLTOALL_linear]);
}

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

setting setting_of(const outline *o)
{
    /* In memory, each rank copies for itself. */
    const size_t crowd = o->nodes > 1 ? (size_t)o->widest : 1;
    setting s = {o->link.latency * NANOSECOND,
                 o->link.overhead * NANOSECOND,
                 link_per_byte(&o->link),
                 o->link.eager,
                 crowd,
                 o->traits & TRAIT_IN_ORDER ? 1 : crowd,
                 (size_t)o->ranks,
                 .reduces = collective_reduces(o->collective),
                 .is_stream = o->link.kind == LINK_TCP};
    s.bytes = bytes_in_range(o, &s);
    return s;
}

/* One slice's part in the nodes. */
typedef struct {
    duration time;
    size_t scratch;
    size_t bytes_between; /* of the leaders' vector or block */
} node_share;

static node_share share_of(const outline *o, size_t size, size_t piece, bool is_whole)
{
    const bool shares = o->traits & TRAIT_SHARES_MEMORY, in_order = o->traits & TRAIT_IN_ORDER;
    if (o->collective <= ALLREDUCE || o->collective == REDUCE_SCATTER) {
        const duration up = o->collective == BCAST ? 0 : time_within(REDUCE, size, piece, shares);
        const duration down = o->collective == REDUCE ? 0 : time_within(BCAST, size, piece, shares);
        const bool has_scratch = o->collective == REDUCE || o->collective == REDUCE_SCATTER;
        return (node_share){up + down, has_scratch ? piece : 0, piece};
    }
    const size_t ranks = (size_t)o->ranks, all = ranks * piece;
    const duration copying = ranks * STEP_TIME + all * COPY_PER_BYTE;
    const duration sorting = in_order && is_whole ? 0 : copying;
    const size_t sorted = sorting ? all : 0;
    const duration blocks = time_within(GATHER, size, piece, shares);
    switch (o->collective) {
    case ALLGATHER:
        return (node_share){blocks + time_within(BCAST, size, all, shares) + sorting, sorted,
                            size * piece};
    case REDUCE_SCATTER_BLOCK:
        return (node_share){sorting + time_within(REDUCE, size, all, shares) + blocks, all,
                            size * piece};
    case ALLTOALL:
        return (node_share){(in_order ? 0 : copying) + ranks * (blocks + STEP_TIME) +
                                (size_t)o->nodes * time_within(GATHER, size, size * piece, shares),
                            2 * size * all, size * size * piece};
    default:
        return (node_share){blocks + sorting, larger(sorted, size * piece), size * piece};
    }
}

static estimate in_two_levels(const outline *o, setting *s, size_t slice, formula *cost)
{
    const size_t whole = o->collective == REDUCE_SCATTER ? s->bytes * s->ranks : s->bytes;
    const bool merges = o->traits & (TRAIT_COMMUTES | TRAIT_IN_ORDER);
    if (merges) {
        s->ranks = (size_t)o->nodes;
        s->crowd = s->ring_crowd = 1;
    }
    const size_t slices = piece_count(whole, slice);
    const node_share share =
        share_of(o, merges ? (size_t)o->widest : 1, divide_up(whole, slices), slices < 2);
    s->bytes = share.bytes_between;
    const estimate link = s->ranks > 1 ? cost(s) : (estimate){0};
    /* About two slices are between the nodes at once. The slower level sets the pace, but a leader
     * serves both, so they never overlap fully. */
    const duration on_link = longer(link.work, (link.lead + link.work) / 2);
    const duration pace = longer(on_link, share.time) + shorter(on_link, share.time) / 4 +
                          s->overhead + 4 * STEP_TIME;
    return (estimate){link.lead + STEP_TIME, link.work + share.time + (slices - 1) * pace,
                      smaller(slices, 3) * (share.scratch + link.scratch),
                      larger(link.peers, (size_t)o->widest)};
}

estimate estimate_of(const outline *o, const setting *call, const method *how, formula *cost)
{
    setting s = *call;
    s.radix = larger(how->value[PARAMETER_RADIX], 2);
    s.fanout = larger(how->value[PARAMETER_FANOUT], 1);
    s.window = how->value[PARAMETER_WINDOW];
    s.segment = how->value[PARAMETER_SEGMENT];
    if (how->algorithm->by_node)
        return in_two_levels(o, &s, how->value[PARAMETER_SLICE], cost);
    return s.ranks > 1 ? cost(&s) : (estimate){0};
}
