#include "cost/formulas.h"

#include "algorithms/parts.h"
#include "shapes/circulant.h"

enum { NODES_PER_SWITCH = 32 };

int levels_to(int n, int radix)
{
    return circulant_of(n, radix).levels;
}

/* The receiver's answer takes a round trip, and queues behind what the receiver is sending: on a
 * fabric a packet train, and in a stream half of a message like this one. */
static double handshake(const setting *s, double bytes)
{
    const double queued = s->eager + (s->is_stream ? bytes * s->crowd / 2 : 0);
    return bytes > s->eager ? 2 * (s->latency + s->overhead) + queued * s->per_byte : 0;
}

static double on_link(const setting *s, double bytes, double crowd)
{
    return bytes * (s->per_byte * crowd + (s->reduces ? REDUCE_SECONDS_PER_BYTE : 0));
}

/* All ranks at once send to some peers and receive from as many, `bytes` in all. */
static double swap(const setting *s, double peers, double bytes, double crowd)
{
    if (peers <= 0)
        return 0;
    return s->latency + 2 * peers * s->overhead + on_link(s, bytes, crowd) +
           handshake(s, bytes / peers) * (s->is_stream ? peers : 1);
}

static setting moving(const setting *s, double bytes)
{
    setting plain = *s;
    plain.reduces = false;
    plain.bytes = bytes;
    return plain;
}

static estimate then(estimate a, estimate b)
{
    return (estimate){a.lead + b.lead, a.work + b.work, greater(a.scratch, b.scratch),
                      greater(a.peers, b.peers)};
}

/* How many share a link when every rank sends this far. Ranks that are further apart than one
 * switch reaches also share the links between switches, of which most networks have half as many.
 */
static double crowd_at(const setting *s, double distance)
{
    return s->crowd * (1 + lesser(distance / s->crowd / NODES_PER_SWITCH, 1) *
                               (s->ranks > s->crowd * NODES_PER_SWITCH));
}

/* Trees */

/* A segment passes `depth` links. The busiest rank has `load` messages for each, and on the way to
 * the last rank there are `turns`. */
static estimate down_tree(const setting *s, double depth, double load, double turns, double crowd)
{
    const double count = piece_count(s->bytes, s->segment), piece = s->bytes / count;
    const double message = s->overhead + on_link(s, piece, crowd);
    const double hop = s->latency + s->overhead + handshake(s, piece);
    /* A rank looks only a few segments ahead, so it cannot hide a long hop behind short ones. */
    const double pace = load * message + (count > 1 ? handshake(s, piece) + s->overhead : 0);
    return (estimate){depth * hop + (turns - load) * message,
                      pace + (count - 1) * greater(pace, hop / SLOTS), s->reduces ? piece : 0,
                      load};
}

static estimate knomial_of(const setting *s, int radix)
{
    int levels = 0, children = 0;
    for (int64_t reach = 1; reach < s->ranks; reach *= radix, levels++)
        children += (int)smaller((size_t)radix - 1, (size_t)((s->ranks - 1) / reach));
    return down_tree(s, levels, children, children, s->ring_crowd);
}

static estimate knomial(const setting *s)
{
    return knomial_of(s, s->radix ? s->radix : 2);
}

static estimate kary(const setting *s)
{
    const int radix = s->radix ? s->radix : 2, width = (int)lesser(radix, s->ranks - 1);
    int depth = 0;
    for (int below = s->ranks - 1; below > 0; below = (below - 1) / radix)
        depth++;
    return down_tree(s, depth, width, depth * width, s->ring_crowd);
}

static estimate chains(const setting *s)
{
    const double width = lesser(s->fanout ? s->fanout : 1, s->ranks - 1);
    const double length = piece_count(s->ranks - 1, width);
    return down_tree(s, length, width, width + length - 1, s->ring_crowd);
}

static estimate star(const setting *s)
{
    return down_tree(s, 1, s->ranks - 1, s->ranks - 1, 1);
}

static estimate two_trees(const setting *s)
{
    setting half = *s;
    half.bytes /= 2;
    half.per_byte *= s->is_stream ? 1.1 : 1; /* as measured, where two streams meet on a link */
    const int depth = levels_to(s->ranks, 2);
    return down_tree(&half, depth, 2, 2 * depth, lesser(s->crowd, 2 * s->ring_crowd));
}

/* The two ways overlap, but share the links. */
static estimate up_and_down_two_trees(const setting *s)
{
    const setting down = moving(s, s->bytes);
    return then(two_trees(s), two_trees(&down));
}

static estimate split_tree(const setting *s)
{
    const double count = piece_count(s->bytes / 2, s->segment);
    const double swaps = count * swap(s, 1, s->bytes / 2 / count, s->crowd);
    return then(two_trees(s), (estimate){.work = swaps});
}

static estimate up_and_down(const setting *s)
{
    const setting down = moving(s, s->bytes);
    return then(kary(s), kary(&down));
}

static estimate signal_tree(const setting *s)
{
    return then(knomial(s), knomial(s));
}

/* Blocks to or from a root */

static estimate blocks_directly(const setting *s)
{
    const double others = s->ranks - 1;
    return (estimate){s->latency + s->overhead + handshake(s, s->bytes),
                      others * (s->overhead + on_link(s, s->bytes, 1)), 0, others};
}

static estimate blocks_when_asked(const setting *s)
{
    return then(blocks_directly(s), (estimate){.lead = s->latency, .work = s->ranks * s->overhead});
}

static estimate blocks_by_tree(const setting *s)
{
    estimate e = {.scratch = s->ranks * s->bytes / 2};
    for (int64_t reach = 1; reach < s->ranks; reach *= 2, e.peers++) {
        const double bytes = lesser((double)reach, (double)(s->ranks - reach)) * s->bytes;
        e.lead += s->latency + s->overhead + handshake(s, bytes);
        e.work += s->overhead + on_link(s, bytes, s->ring_crowd) + bytes * COPY_SECONDS_PER_BYTE;
    }
    return e;
}

/* Exchanges of blocks, which may be summed on the way */

static estimate ring(const setting *s)
{
    return (estimate){0, (s->ranks - 1) * swap(s, 1, s->bytes, s->ring_crowd), 0, 2};
}

static estimate chords(const setting *s)
{
    const circulant c = circulant_of(s->ranks, s->radix ? s->radix : 2);
    estimate e = {.scratch = s->reduces ? s->ranks * s->bytes : 0};
    for (int level = 0; level < c.levels; level++) {
        const double peers = circulant_peers(&c, level);
        e.work += swap(s, peers, (c.skip[level] - c.skip[level + 1]) * s->bytes,
                       crowd_at(s, c.skip[level] / 2.0));
        e.work += c.skip[level + 1] > 1 ? s->overhead : 0; /* a run that wraps around */
        e.peers += peers;
    }
    return e;
}

/* Among a power of two of the ranks. The others send all their blocks first, and wait. */
static estimate folded_swaps(const setting *s, bool longest_goes_furthest)
{
    const fold f = fold_of(s->ranks, 0);
    const double all = s->ranks * s->bytes;
    estimate e = {0, f.pairs ? swap(s, 1, all, s->ring_crowd) : 0, s->reduces ? all : 0, 1};
    for (int parts = f.seats; parts > 1; parts /= 2)
        e.work += swap(s, 1, all / parts,
                       crowd_at(s, longest_goes_furthest ? s->ranks / (double)parts : parts / 4.0));
    return e;
}

static estimate butterfly(const setting *s)
{
    return folded_swaps(s, true);
}

static estimate near_butterfly(const setting *s)
{
    return folded_swaps(s, false);
}

static estimate sum_then_deal(const setting *s)
{
    setting whole = *s;
    whole.bytes *= s->ranks;
    const setting blocks = moving(s, s->bytes);
    return then(knomial(&whole), blocks_by_tree(&blocks));
}

/* Vectors, cut into a block for each rank */

static estimate in_two_phases(const setting *s, formula *first, formula *second)
{
    const double count = piece_count(s->bytes, s->segment * s->ranks);
    setting part = *s;
    part.bytes = s->bytes / count / s->ranks;
    const setting plain = moving(s, part.bytes);
    estimate e = then(first(&part), second(&plain));
    e.work *= count;
    return e;
}

static estimate two_rings(const setting *s)
{
    return in_two_phases(s, ring, ring);
}

static estimate two_circulants(const setting *s)
{
    return in_two_phases(s, chords, chords);
}

static estimate two_butterflies(const setting *s)
{
    return in_two_phases(s, near_butterfly, near_butterfly);
}

static estimate scatter_then_chords(const setting *s)
{
    return in_two_phases(s, blocks_by_tree, chords);
}

static estimate scatter_then_ring(const setting *s)
{
    return in_two_phases(s, blocks_by_tree, ring);
}

/* Whole vectors */

static estimate doubling(const setting *s)
{
    const fold f = fold_of(s->ranks, 0);
    const int steps = levels_to(f.seats, 2) + (f.pairs ? 2 : 0);
    return (estimate){0, steps * swap(s, 1, s->bytes, s->crowd), s->bytes, steps};
}

static estimate dissemination(const setting *s)
{
    const setting signals = moving(s, 0);
    return chords(&signals);
}

static estimate exchange(const setting *s)
{
    estimate e = {.scratch = lesser(s->radix, s->ranks) * s->bytes};
    for (int n = s->ranks; n > 1; n = (n - 1) / s->radix + 1) {
        const int ways = (int)lesser(s->radix, n), shorter = n / ways;
        /* The ranks of a shorter run share the last ranks of the longer ones. */
        const double extra = n % ways ? piece_count(n % ways, shorter) : 0;
        e.work += swap(s, ways - 1, (ways - 1) * s->bytes, s->crowd) + (ways - 1) * STEP_SECONDS +
                  extra * (s->overhead + on_link(s, s->bytes, s->crowd));
        e.peers += ways - 1;
    }
    return e;
}

/* A block for every rank from every rank */

static estimate all_pairs(const setting *s, double at_once)
{
    const double others = s->ranks - 1, waves = piece_count(others, at_once);
    const double count = piece_count(s->bytes, s->segment), piece = s->bytes / count;
    /* Every long message has its own handshake, and the link is full while it waits. */
    const double each =
        2 * (s->overhead + STEP_SECONDS) + on_link(s, piece, s->crowd) + handshake(s, piece);
    return (estimate){0, waves * s->latency + count * others * each, 0, others};
}

static estimate all_at_once(const setting *s)
{
    return all_pairs(s, s->window ? lesser(s->window, PEERS_PER_ROUND - 1) : 0);
}

static estimate pair_by_pair(const setting *s)
{
    return all_pairs(s, 1);
}

static estimate through_scratch(const setting *s)
{
    estimate e = all_pairs(s, s->segment > 0 ? SLOTS : 1);
    e.work += s->ranks * s->bytes * COPY_SECONDS_PER_BYTE;
    e.scratch = s->segment > 0 ? lesser(s->bytes, s->segment) : s->bytes;
    return e;
}

static estimate digit_by_digit(const setting *s)
{
    const double all = s->ranks * s->bytes;
    estimate e = {0, s->ranks * STEP_SECONDS + 2 * all * COPY_SECONDS_PER_BYTE, 3 * all, 0};
    for (int64_t weight = 1; weight < s->ranks; weight *= s->radix) {
        const double place = (double)weight;
        const double digits = lesser(s->radix, piece_count(s->ranks, place));
        const double bytes = all * (digits - 1) / digits;
        const double runs = (digits - 1) * piece_count(s->ranks, place * s->radix);
        e.work += swap(s, digits - 1, bytes, s->crowd) +
                  2 * (runs * STEP_SECONDS + bytes * COPY_SECONDS_PER_BYTE);
        e.peers += digits - 1;
    }
    return e;
}

static const struct {
    formula *cost;
    builder *algorithms[6];
} formulas[] = {
    {knomial, {bcast_binomial, bcast_knomial, reduce_binomial, reduce_knomial}},
    {kary, {bcast_binary, reduce_binary, reduce_kary, reduce_in_order_binary}},
    {chains,
     {bcast_chain, bcast_pipeline, reduce_chain, reduce_pipeline, scan_linear, exscan_linear}},
    {star, {bcast_linear, reduce_linear}},
    {two_trees, {bcast_double_tree, reduce_double_tree}},
    {up_and_down_two_trees, {allreduce_double_tree}},
    {split_tree, {bcast_split_binary}},
    {up_and_down, {allreduce_tree}},
    {signal_tree, {barrier_tree}},
    {blocks_directly, {gather_linear, scatter_linear}},
    {blocks_when_asked, {gather_linear_sync}},
    {blocks_by_tree, {gather_binomial, scatter_binomial}},
    {ring, {allgather_ring}},
    {chords, {allgather_bruck, allgather_circulant, reduce_scatter_circulant}},
    {butterfly, {allgather_doubling, reduce_scatter_halving}},
    {sum_then_deal, {reduce_scatter_nonoverlapping}},
    {two_rings, {allreduce_ring}},
    {two_circulants, {allreduce_circulant}},
    {two_butterflies, {allreduce_rabenseifner, reduce_rabenseifner}},
    {scatter_then_chords, {bcast_scatter_allgather}},
    {scatter_then_ring, {bcast_scatter_ring}},
    {doubling, {allreduce_doubling, scan_doubling, exscan_doubling}},
    {dissemination, {barrier_dissemination}},
    {exchange, {allreduce_exchange}},
    {all_at_once,
     {alltoall_linear, alltoall_linear_sync, alltoall_interleaved, reduce_scatter_pairwise}},
    {pair_by_pair, {alltoall_pairwise}},
    {through_scratch, {alltoall_in_place}},
    {digit_by_digit, {alltoall_bruck}},
};

formula *formula_of(const algorithm *a)
{
    if (a->between_groups) /* roughly: within one group, and then within the other */
        return signal_tree;
    for (size_t i = 0; i < LENGTH(formulas); i++)
        for (size_t k = 0; k < LENGTH(formulas[i].algorithms); k++)
            if (formulas[i].algorithms[k] == a->build)
                return formulas[i].cost;
    return NULL;
}
