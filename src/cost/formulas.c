#include "cost/formulas.h"

#include "algorithms/parts.h"

enum { NODES_PER_SWITCH = 32 };

/* The receiver's answer takes a round trip, and queues behind what the receiver is sending: on a
 * fabric a packet train, and in a stream half of a message like this one. */
static duration handshake(const setting *s, size_t bytes)
{
    if (bytes <= s->eager)
        return 0;
    const duration queued = s->is_stream ? s->per_byte * bytes * s->crowd / 2 : 0;
    return 2 * (s->latency + s->overhead) + s->eager * s->per_byte + queued;
}

static duration on_link(const setting *s, size_t bytes, size_t crowd)
{
    return bytes * (s->per_byte * crowd + (s->reduces ? REDUCE_PER_BYTE : 0));
}

/* All ranks at once send to some peers and receive from as many, `bytes` in all. */
static duration swap(const setting *s, size_t peers, size_t bytes, size_t crowd)
{
    const duration asking = bytes > s->eager ? handshake(s, divide_up(bytes, peers)) : 0;
    return s->latency + 2 * peers * s->overhead + on_link(s, bytes, crowd) +
           asking * (s->is_stream ? peers : 1);
}

static setting moving(const setting *s, size_t bytes)
{
    setting plain = *s;
    plain.reduces = false;
    plain.bytes = bytes;
    return plain;
}

static size_t in_blocks(const setting *s, size_t count)
{
    return count * s->bytes + (s->odd ? count * s->odd / s->ranks : 0);
}

static estimate then(estimate a, estimate b)
{
    return (estimate){a.lead + b.lead, a.work + b.work, larger(a.scratch, b.scratch),
                      larger(a.peers, b.peers)};
}

/* What it adds when every rank sends this far. Ranks that are further apart than one switch reaches
 * also share the links between switches, of which most networks have half as many. */
static duration between_switches(const setting *s, size_t bytes, size_t distance)
{
    const size_t reach = s->crowd * NODES_PER_SWITCH;
    return s->ranks > reach ? s->per_byte * bytes * smaller(distance, reach) / NODES_PER_SWITCH : 0;
}

/* Trees */

/* A segment passes `depth` links. The busiest rank has `load` messages for each, and on the way to
 * the last rank there are `turns`. */
static estimate down_tree(const setting *s, size_t depth, size_t load, size_t turns, size_t crowd)
{
    const size_t count = piece_count(s->bytes, s->segment), piece = divide_up(s->bytes, count);
    const duration message = s->overhead + on_link(s, piece, crowd), asking = handshake(s, piece);
    const duration hop = s->latency + s->overhead + asking;
    /* A rank looks only a few segments ahead, so it cannot hide a long hop behind short ones. */
    const duration pace = load * message + (count > 1 ? asking + s->overhead : 0);
    return (estimate){depth * hop + (turns - load) * message,
                      pace + (count - 1) * longer(pace, hop / SLOTS), s->reduces ? piece : 0, load};
}

static estimate knomial(const setting *s)
{
    size_t levels = 0, children = 0, reach = 1;
    for (; reach * s->radix < s->ranks; reach *= s->radix, levels++)
        children += s->radix - 1;
    children += quotient(s->ranks - 1, reach);
    return down_tree(s, levels + 1, children, children, s->ring_crowd);
}

static estimate kary(const setting *s)
{
    const size_t width = smaller(s->radix, s->ranks - 1);
    size_t depth = 0;
    for (size_t reached = 1; reached < s->ranks; reached = reached * s->radix + 1)
        depth++;
    return down_tree(s, depth, width, depth * width, s->ring_crowd);
}

static estimate chains(const setting *s)
{
    const size_t width = smaller(s->fanout, s->ranks - 1);
    const size_t length = piece_count(s->ranks - 1, width);
    return down_tree(s, length, width, width + length - 1, s->ring_crowd);
}

static estimate star(const setting *s)
{
    return down_tree(s, 1, s->ranks - 1, s->ranks - 1, 1);
}

static estimate two_trees(const setting *s)
{
    setting half = *s;
    half.bytes = divide_up(s->bytes, 2);
    if (s->is_stream) /* as measured, where two streams meet on a link */
        half.per_byte += (uint64_t)s->per_byte / 10;
    const size_t depth = levels_to(s->ranks, 2);
    return down_tree(&half, depth, 2, 2 * depth, smaller(s->crowd, 2 * s->ring_crowd));
}

/* The two ways overlap, but share the links. */
static estimate up_and_down_two_trees(const setting *s)
{
    const setting down = moving(s, s->bytes);
    return then(two_trees(s), two_trees(&down));
}

static estimate split_tree(const setting *s)
{
    const size_t count = piece_count(s->bytes / 2, s->segment);
    const duration swaps = count * swap(s, 1, divide_up(s->bytes, 2 * count), s->crowd);
    return then(two_trees(s), (estimate){.work = swaps});
}

static estimate up_and_down(const setting *s)
{
    const setting down = moving(s, s->bytes);
    return then(kary(s), kary(&down));
}

static estimate signal_tree(const setting *s)
{
    const estimate one_way = knomial(s);
    return then(one_way, one_way);
}

/* Blocks to or from a root */

static estimate blocks_directly(const setting *s)
{
    const size_t others = s->ranks - 1;
    return (estimate){s->latency + s->overhead + handshake(s, s->bytes),
                      others * (s->overhead + on_link(s, s->bytes, 1)), 0, others};
}

static estimate blocks_when_asked(const setting *s)
{
    return then(blocks_directly(s), (estimate){.lead = s->latency, .work = s->ranks * s->overhead});
}

static estimate blocks_by_tree(const setting *s)
{
    estimate e = {.scratch = in_blocks(s, s->ranks) / 2};
    for (size_t reach = 1; reach < s->ranks; reach *= 2, e.peers++) {
        const size_t bytes = in_blocks(s, smaller(reach, s->ranks - reach));
        e.lead += s->latency + s->overhead + handshake(s, bytes);
        e.work += s->overhead + on_link(s, bytes, s->ring_crowd) + bytes * COPY_PER_BYTE;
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
    estimate e = {.scratch = s->reduces ? in_blocks(s, s->ranks) : 0};
    for (size_t run = s->ranks, skip; run > 1; run = skip) {
        skip = divide_up(run, s->radix);
        const size_t peers = quotient(run - 1, skip), bytes = in_blocks(s, run - skip);
        e.work += swap(s, peers, bytes, s->crowd) + between_switches(s, bytes, run / 2);
        e.work += skip > 1 ? s->overhead : 0; /* a run that wraps around */
        e.peers += peers;
    }
    return e;
}

/* Among a power of two of the ranks. The others send all their blocks first, and wait. */
static estimate folded_swaps(const setting *s, bool longest_goes_furthest)
{
    const fold f = fold_of((int)s->ranks, 0);
    const size_t all = in_blocks(s, s->ranks);
    estimate e = {0, f.pairs ? swap(s, 1, all, s->ring_crowd) : 0, s->reduces ? all : 0, 1};
    for (size_t parts = (size_t)f.seats; parts > 1; parts /= 2) {
        const size_t bytes = divide_up(all, parts);
        const size_t distance = longest_goes_furthest ? quotient(s->ranks, parts) : parts / 4;
        e.work += swap(s, 1, bytes, s->crowd) + between_switches(s, bytes, distance);
    }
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
    const size_t count = piece_count(divide_up(s->bytes, s->ranks), s->segment);
    const size_t slice = divide_up(s->bytes, count);
    setting part = *s;
    part.bytes = quotient(slice, s->ranks);
    part.odd = slice - part.bytes * s->ranks;
    estimate e = first(&part);
    part.reduces = false;
    e = then(e, second(&part));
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
    const fold f = fold_of((int)s->ranks, 0);
    const size_t steps = levels_to((size_t)f.seats, 2) + (f.pairs ? 2 : 0);
    return (estimate){0, steps * swap(s, 1, s->bytes, s->crowd), s->bytes, steps};
}

static estimate dissemination(const setting *s)
{
    const setting signals = moving(s, 0);
    return chords(&signals);
}

static estimate exchange(const setting *s)
{
    estimate e = {.scratch = smaller(s->radix, s->ranks) * s->bytes};
    for (size_t n = s->ranks; n > 1; n = divide_up(n, s->radix)) {
        const size_t ways = smaller(s->radix, n), each = quotient(n, ways), odd = n - each * ways;
        /* The ranks of a shorter run share the last ranks of the longer ones. */
        const size_t extra = odd ? piece_count(odd, each) : 0;
        e.work += swap(s, ways - 1, (ways - 1) * s->bytes, s->crowd) + (ways - 1) * STEP_TIME +
                  extra * (s->overhead + on_link(s, s->bytes, s->crowd));
        e.peers += ways - 1;
    }
    return e;
}

/* A block for every rank from every rank */

static estimate all_pairs(const setting *s, size_t at_once)
{
    const size_t others = s->ranks - 1, waves = piece_count(others, at_once);
    const size_t count = piece_count(s->bytes, s->segment), piece = divide_up(s->bytes, count);
    /* Every long message has its own handshake, and the link is full while it waits. */
    const duration each =
        2 * (s->overhead + STEP_TIME) + on_link(s, piece, s->crowd) + handshake(s, piece);
    return (estimate){0, waves * s->latency + each * count * others, 0, others};
}

static estimate all_at_once(const setting *s)
{
    return all_pairs(s, smaller(s->window, PEERS_PER_ROUND - 1));
}

static estimate pair_by_pair(const setting *s)
{
    return all_pairs(s, 1);
}

static estimate through_scratch(const setting *s)
{
    estimate e = all_pairs(s, s->segment ? SLOTS : 1);
    e.work += s->ranks * s->bytes * COPY_PER_BYTE;
    e.scratch = s->segment ? smaller(s->bytes, s->segment) : s->bytes;
    return e;
}

static estimate digit_by_digit(const setting *s)
{
    const size_t all = s->ranks * s->bytes;
    estimate e = {0, s->ranks * STEP_TIME + 2 * all * COPY_PER_BYTE, 3 * all, 0};
    for (size_t place = 1; place < s->ranks; place *= s->radix) {
        const size_t digits = smaller(s->radix, piece_count(s->ranks, place));
        const size_t bytes = all - quotient(all, digits);
        const size_t runs = (digits - 1) * piece_count(s->ranks, place * s->radix);
        e.work +=
            swap(s, digits - 1, bytes, s->crowd) + 2 * (runs * STEP_TIME + bytes * COPY_PER_BYTE);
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
