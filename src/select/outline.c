#include "select/outline.h"

static size_t typical_bytes(const problem *x)
{
    if (only_pairs_know_sizes(x->collective))
        return x->bytes ? x->bytes : KiB;
    if (all_list_sizes(x->collective))
        return divide_up(x->bytes,
                         (size_t)(collective_reduces(x->collective) ? x->ranks : peers_of(x)));
    return x->collective == BARRIER ? 0 : x->bytes;
}

/* Blocks that differ by less than a quarter count as equal. */
static size_t excess_bytes(const problem *x)
{
    if (x->collective != ALLGATHERV || x->remote_ranks || !x->out_starts)
        return 0;
    const size_t average = typical_bytes(x), excess = problem_longest_block(x) - average;
    return excess > average / 4 ? size_class(excess) : 0;
}

/* Runs are as even as can be, or lack less than half a node. Turns are judged by the first node. */
static bool is_regular(const placement *where, int ranks)
{
    const int64_t nodes = where->nodes, widest = where->widest, last = node_size(where, 0) - 1;
    const int64_t empty = nodes * widest - ranks;
    if (where->in_order)
        return empty < nodes || 2 * empty < widest;
    return last && where->members[1] == nodes && where->members[last] == last * nodes;
}

/* A token bucket lets a call pass at once if it has refilled since the last. A call with a root
 * leaves most links at rest. */
#define REFILL_TIME (200000 * NANOSECOND)

static link_model link_for(const problem *x, const link_model *preference)
{
    link_model link = link_between(x->placement, preference);
    const size_t blocks = has_rank_blocks(x->collective) ? (size_t)x->ranks : 1;
    const size_t refill = collective_has_root(x->collective)
                              ? link.eager
                              : (size_t)(REFILL_TIME / larger((size_t)link_per_byte(&link), 1));
    const size_t bytes = typical_bytes(x), most = refill / blocks;
    const uint64_t usual = built_in_links[LINK_TCP].bandwidth;
    if (x->placement && x->placement->is_shaped && link.kind == LINK_TCP &&
        !preference->bandwidth && link.bandwidth < usual && bytes <= most)
        link.bandwidth = bytes <= most / 2 ? 2 * usual : smaller(4 * link.bandwidth, usual);
    return link;
}

outline outline_of(const problem *x, const link_model *preference)
{
    const placement *const where = x->placement;
    const int traits = (!where || where->in_order ? TRAIT_IN_ORDER : 0) |
                       (x->shares_memory ? TRAIT_SHARES_MEMORY : 0) |
                       (x->sends_empty ? TRAIT_SENDS_EMPTY : 0) |
                       (x->keeps_blocks_whole ? TRAIT_KEEPS_BLOCKS_WHOLE : 0) |
                       (x->commutes ? TRAIT_COMMUTES : TRAIT_ROOT_IS_FIRST * (x->root == 0)) |
                       (x->in_place && is_all_to_all(x->collective) ? TRAIT_IN_PLACE : 0) |
                       (!where || is_regular(where, x->ranks) ? TRAIT_REGULAR : 0);
    const bool serves_root = x->remote_ranks && collective_has_root(x->collective);
    return (outline){link_for(x, preference),
                     size_class(smaller(typical_bytes(x), MOST_BYTES)),
                     x->root < 0 ? x->remote_ranks : x->ranks,
                     serves_root ? 1 : x->remote_ranks,
                     where ? where->nodes : 1,
                     where ? where->widest : x->ranks,
                     x->collective,
                     traits,
                     where && !preference->kind ? where->shared_processors : 0,
                     .excess = excess_bytes(x)};
}
