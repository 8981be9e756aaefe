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

outline outline_of(const problem *x, const link_model *preference)
{
    const placement *const where = x->placement;
    const link_model link = link_between(where, preference);
    const bool is_shaped =
        where && where->is_shaped && link.kind == LINK_TCP && !preference->bandwidth;
    const int traits =
        (is_shaped ? TRAIT_SHAPED : 0) | (!where || where->in_order ? TRAIT_IN_ORDER : 0) |
        (x->shares_memory ? TRAIT_SHARES_MEMORY : 0) | (x->sends_empty ? TRAIT_SENDS_EMPTY : 0) |
        (x->keeps_blocks_whole ? TRAIT_KEEPS_BLOCKS_WHOLE : 0) |
        (x->commutes ? TRAIT_COMMUTES : TRAIT_ROOT_IS_FIRST * (x->root == 0)) |
        (x->in_place && is_all_to_all(x->collective) ? TRAIT_IN_PLACE : 0) |
        (!where || is_regular(where, x->ranks) ? TRAIT_REGULAR : 0);
    const bool serves_root = x->remote_ranks && collective_has_root(x->collective);
    return (outline){link,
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
