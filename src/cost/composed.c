#include "cost/composed.h"

/* On the node path: a flag's way to another core, and a byte's. */
#define FLAG_SECONDS 0.15e-6
#define SHARED_SECONDS_PER_BYTE 0.08e-9

double seconds_within(collective which, int ranks, double bytes, bool shares_memory)
{
    if (ranks <= 1)
        return 0;
    const bool has_blocks = which == GATHER || which == SCATTER;
    if (shares_memory)
        return FLAG_SECONDS * levels_to(ranks, 4) + bytes * SHARED_SECONDS_PER_BYTE *
                                                        (has_blocks        ? ranks
                                                         : which == REDUCE ? 2
                                                                           : 1);
    const link_model *const memory = &built_in_links[LINK_MEMORY];
    const int levels = has_blocks ? 1 : levels_to(ranks, 4);
    const double messages = has_blocks ? ranks - 1 : lesser(ranks - 1, 3 * levels);
    return levels * memory->latency + messages * (memory->overhead + bytes / memory->bandwidth);
}

formula *formula_behind(const algorithm *a)
{
    if (!a->by_node)
        return formula_of(a);
    return formula_of(a->between_nodes ? a->between_nodes : &catalogue[ALLTOALL_linear]);
}

static setting setting_of(const outline *o, const method *how)
{
    const double crowd = o->nodes > 1 ? o->widest : 1; /* in memory, each rank copies for itself */
    return (setting){o->latency,
                     o->overhead,
                     1 / o->bandwidth,
                     (double)o->eager,
                     crowd,
                     o->traits & TRAIT_IN_ORDER ? 1 : crowd,
                     o->ranks,
                     (double)o->bytes,
                     collective_reduces(o->collective),
                     (int)how->value[PARAMETER_RADIX],
                     (int)how->value[PARAMETER_FANOUT],
                     (int)how->value[PARAMETER_WINDOW],
                     (double)how->value[PARAMETER_SEGMENT],
                     o->traits & TRAIT_STREAM};
}

/* One slice's part in the nodes. */
typedef struct {
    double seconds, scratch;
    double bytes_between; /* of the leaders' vector or block */
} node_share;

static node_share share_of(const outline *o, int size, double piece, bool is_whole)
{
    const collective which = o->collective;
    const bool shares = o->traits & TRAIT_SHARES_MEMORY, in_order = o->traits & TRAIT_IN_ORDER;
    const double all = o->ranks * piece,
                 copying = o->ranks * STEP_SECONDS + all * COPY_SECONDS_PER_BYTE;
    const double sorting = in_order && is_whole ? 0 : copying, sorted = sorting > 0 ? all : 0;
    const double blocks = seconds_within(GATHER, size, piece, shares);
    const double up = seconds_within(REDUCE, size, piece, shares);
    const double down = seconds_within(BCAST, size, piece, shares);
    switch (which) {
    case BCAST:
        return (node_share){down, 0, piece};
    case REDUCE:
        return (node_share){up, piece, piece};
    case GATHER:
    case SCATTER:
        return (node_share){blocks + sorting, greater(sorted, size * piece), size * piece};
    case ALLGATHER:
        return (node_share){blocks + seconds_within(BCAST, size, all, shares) + sorting, sorted,
                            size * piece};
    case REDUCE_SCATTER_BLOCK:
        return (node_share){sorting + seconds_within(REDUCE, size, all, shares) + blocks, all,
                            size * piece};
    case ALLTOALL:
        return (node_share){(in_order ? 0 : copying) + o->ranks * (blocks + STEP_SECONDS) +
                                o->nodes * seconds_within(GATHER, size, size * piece, shares),
                            2 * size * all, size * size * piece};
    default:
        return (node_share){up + down, which == REDUCE_SCATTER ? piece : 0, piece};
    }
}

static estimate in_two_levels(const outline *o, const method *how, formula *cost)
{
    setting s = setting_of(o, how);
    const bool merges = o->traits & (TRAIT_COMMUTES | TRAIT_IN_ORDER);
    if (merges) {
        s.ranks = o->nodes;
        s.crowd = s.ring_crowd = 1;
    }
    const double whole = o->collective == REDUCE_SCATTER ? s.bytes * o->ranks : s.bytes;
    const double slices = piece_count(whole, (double)how->value[PARAMETER_SLICE]);
    const node_share share = share_of(o, merges ? o->widest : 1, whole / slices, slices < 2);
    s.bytes = share.bytes_between;
    const estimate link = s.ranks > 1 ? cost(&s) : (estimate){0};
    /* About two slices are between the nodes at once. The slower level sets the pace, but a leader
     * serves both, so they never overlap fully. */
    const double on_link = greater(link.work, (link.lead + link.work) / 2);
    const double pace = greater(on_link, share.seconds) + lesser(on_link, share.seconds) / 4 +
                        s.overhead + 4 * STEP_SECONDS;
    return (estimate){link.lead + STEP_SECONDS, link.work + share.seconds + (slices - 1) * pace,
                      lesser(slices, 3) * (share.scratch + link.scratch),
                      greater(link.peers, o->widest)};
}

estimate estimate_of(const outline *o, const method *how, formula *cost)
{
    if (how->algorithm->by_node)
        return in_two_levels(o, how, cost);
    const setting s = setting_of(o, how);
    return o->ranks > 1 ? cost(&s) : (estimate){0};
}
