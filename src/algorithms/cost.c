#include "algorithms/cost.h"

enum { NODES_PER_SWITCH = 32 };
enum { WHOLE = 1 << 10 }; /* fractions are counted in these parts */

/* For messages that should stay in a node. If the nodes follow no rule, any may cross a link. */
static const link_times *near_link(const setting *s)
{
    static const link_times memory = {(MEMORY_LATENCY * NANOSECOND), (MEMORY_OVERHEAD * NANOSECOND),
                                      NANOSECOND / MEMORY_SPEED, MEMORY_EAGER};
    return s->is_regular ? &memory : &s->link;
}

estimate part_cost(const setting *s, formula *cost, size_t ranks, size_t bytes, bool sums)
{
    setting part = *s;
    part.ranks = ranks;
    part.bytes = bytes;
    part.summing *= sums;
    return ranks > 1 ? cost(&part) : (estimate){0};
}

estimate in_two_phases(const setting *s, formula *first, formula *second, size_t rounds)
{
    const size_t count = piece_count(divide_up(s->bytes, s->ranks), s->segment);
    const size_t slice = divide_up(s->bytes, count);
    setting part = *s;
    part.bytes = quotient(slice, s->ranks);
    part.odd = slice - part.bytes * s->ranks;
    part.summing /= first == second ? 2 : 1;
    estimate e = first(&part);
    part.summing = 0;
    e = then(e, first == second ? e : second(&part));
    /* Messages to a peer keep their order, so without a root a slice waits for the one before. */
    const size_t waits = s->has_root ? WHOLE * rounds / (rounds + ROUNDS_HELD) : WHOLE;
    e.work += (count - 1) * longer(e.work, total(e) * waits / WHOLE);
    e.effort *= count;
    e.period =
        total(e) * (WHOLE * (s->ranks + 1) / (s->ranks + 4)) / WHOLE; /* fitted to the clock */
    return e;
}

/* A long message waits a round trip for its receiver. */
static duration delay(const link_times *l, size_t bytes)
{
    return l->latency + (bytes > l->eager ? 2 * l->latency + l->overhead : 0);
}

/* As measured, the receiver's answer queues behind what its node is sending: on a fabric a packet
 * train, and in a stream half of these messages. The clock has no such queues. */
static duration queueing(const setting *s, size_t bytes, size_t messages)
{
    if (bytes <= s->link.eager || !messages)
        return 0;
    return s->link.per_byte * longer(s->train, s->is_stream ? (duration)bytes * messages / 2 : 0);
}

static duration mean(size_t chance, duration likely, duration otherwise)
{
    return (chance * likely + (WHOLE - chance) * otherwise) / WHOLE;
}

/* The processor takes `first` for one message and `busy` for all. A rank waits for its `own` bytes,
 * and a link carries those of its whole node. */
ALWAYS_INLINE estimate swap_of(duration latency, duration first, duration busy, duration own,
                               duration on_link, size_t peers)
{
    const duration work = half_overlapped(busy, on_link);
    const duration alone = latency + first + half_overlapped(busy - first, own);
    return (estimate){longer(alone, work) - work, work, 3 * alone / 8, .peers = peers};
}

/* TCP copies each byte at both ends. A token bucket cuts what it cannot hold into packets, of which
 * a few cost as much as a message. */
duration effort_of(const setting *s, size_t messages, size_t bytes)
{
    const size_t pieces = s->burst && bytes > s->link.eager ? bytes / (6 * KiB) : 0;
    const duration copying = s->is_stream ? 4 * COPY_PER_BYTE * bytes : 0;
    return 2 * ((1 + pieces) * s->link.overhead + copying) * messages;
}

static estimate swap_time(const setting *s, size_t peers, size_t bytes, size_t out)
{
    const link_times *const l = out ? &s->link : near_link(s);
    const duration each = 2 * l->overhead + bytes * s->summing;
    const duration on_link = l->per_byte * bytes * (out ? out : peers) + queueing(s, bytes, out);
    if (!out || out >= peers * s->crowd)
        return swap_of(delay(l, bytes), each, peers * each, on_link, on_link, peers);
    /* An average rank's far and near messages, and the chance that it has a far one. */
    const size_t far =
        out < SIZE_MAX / 2 / WHOLE ? divide_up(out * WHOLE, s->crowd) : out / s->crowd * WHOLE;
    const size_t near = peers * WHOLE - far, chance = smaller(far, WHOLE);
    const duration nearby = each - 2 * l->overhead + 2 * near_link(s)->overhead;
    const duration copying = near_link(s)->per_byte * bytes * near / WHOLE;
    return swap_of(mean(chance, delay(l, bytes), delay(near_link(s), bytes)),
                   mean(chance, each, nearby), (far * each + near * nearby) / WHOLE,
                   chance < WHOLE ? mean(chance, on_link, 0) + copying : longer(on_link, copying),
                   longer(on_link, copying), peers);
}

estimate swap(const setting *s, size_t peers, size_t bytes, size_t out)
{
    estimate e = swap_time(s, peers, bytes, out);
    /* As measured, each long message waits for its answer while the link is full. */
    if (bytes > s->link.eager && !s->is_stream && out > s->crowd)
        e.work += s->link.per_byte * s->train * (out / s->crowd - 1) / 2;
    e.effort = effort_of(s, out, bytes) * divide_up(s->ranks, s->crowd);
    return e;
}

/* Ranks that are further apart than one switch reaches share the links between switches, of which
 * most networks have half as many. */
duration between_switches(const setting *s, size_t bytes, size_t distance)
{
    const size_t reach = s->crowd * NODES_PER_SWITCH;
    return s->ranks > reach ? s->link.per_byte * bytes * smaller(distance, reach) / NODES_PER_SWITCH
                            : 0;
}

static bool fits_switches(const setting *s, size_t group)
{
    const size_t reach = s->crowd * NODES_PER_SWITCH;
    return s->ranks > reach && !s->cycle && reach % group == 0;
}

estimate swap_in_groups(const setting *s, size_t group, size_t peers, size_t bytes, size_t out)
{
    setting near = *s;
    near.link.latency /= fits_switches(s, group) ? 2 : 1;
    return swap(&near, peers, bytes, out);
}

duration out_of_switches(const setting *s, size_t group, size_t bytes)
{
    return fits_switches(s, group) ? 0 : between_switches(s, bytes, group / 2);
}

estimate down_tree(const setting *s, size_t bytes, route all, route far, size_t out)
{
    const link_times *const l = &s->link;
    far = (route){larger(far.depth, 1), larger(far.turns, 1), larger(far.load, 1)};
    out = larger(out,
                 s->is_regular ? 1 : all.load); /* however uneven the nodes, some edge joins two */
    const size_t count = piece_count(bytes, s->segment), piece = divide_up(bytes, count);
    const duration on_link = piece * l->per_byte, summing = piece * s->summing;
    const duration hop = delay(l, piece) + 2 * l->overhead + on_link + queueing(s, piece, 1);
    /* The first segment's way, and its waits for a processor and for a link. */
    duration way = far.depth * hop + all.depth * summing;
    duration turns = (far.turns - far.depth) * l->overhead + (all.turns - all.depth) * summing;
    duration queue = (larger(far.turns, out) - far.depth) * on_link;
    /* What each segment takes of the busiest processor and link. */
    duration load =
        (far.load + (far.depth > 1 && far.depth == all.depth)) * l->overhead + all.load * summing;
    duration traffic = out * on_link + queueing(s, piece, smaller(out, s->crowd));
    if (s->crowd > 1) {
        const size_t depth = all.depth - far.depth,
                     waits = larger(all.turns - far.turns, depth) - depth;
        const duration copying = piece * near_link(s)->per_byte;
        way += depth * (delay(near_link(s), piece) + 2 * near_link(s)->overhead + copying);
        turns += waits * near_link(s)->overhead;
        queue = longer(queue, waits * copying);
        load += (all.load - far.load + (depth > 1)) * near_link(s)->overhead;
        traffic = longer(traffic, (all.load - far.load) * copying);
    }
    /* A rank looks only a few segments ahead, so it cannot hide a handshake behind short ones. */
    const duration waiting = piece <= l->eager             ? 0
                             : s->summing && all.depth > 1 ? hop / SLOTS
                                                           : hop / ROUNDS_HELD;
    const duration work = longer(half_overlapped(load, traffic), waiting);
    /* From some roots a tree enters each node once, and from others it pays the nodes no heed. */
    const size_t crossing = larger(
        out, s->cycle ? s->ranks - s->crowd : (divide_up(s->ranks, s->crowd) + s->ranks - 1) / 2);
    /* Each further segment is also a round to plan. */
    const duration first = way + half_overlapped(turns, queue), last = shorter(work, first);
    return (estimate){
        first - last, last + (count - 1) * (work + 2 * STEP_TIME), 0, s->summing ? piece : 0,
        all.load,     count * effort_of(s, crossing, piece)};
}

estimate one_message(const setting *s, size_t bytes, size_t out)
{
    const link_times *const l = out ? &s->link : near_link(s);
    const duration on_link = l->per_byte * bytes * larger(out, 1) + queueing(s, bytes, out);
    const duration work = half_overlapped(l->overhead, on_link);
    return (estimate){delay(l, bytes) + 2 * l->overhead + on_link - work, work, .peers = 1,
                      .effort = effort_of(s, out, bytes)};
}
