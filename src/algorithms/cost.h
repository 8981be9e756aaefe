/* The terms in which an algorithm states its cost, in the manner of LogGP. */
#pragma once

#include "algorithms/catalogue.h"
#include "base/duration.h"

/* What a processor takes for a local step of a plan, and for a byte. */
#define STEP_TIME (60 * NANOSECOND)
#define COPY_PER_BYTE (50 * PICOSECOND)
#define REDUCE_PER_BYTE (50 * PICOSECOND)

enum {
    SLOTS = 4, /* pipelines keep this many segments in scratch, however long the vector */
    NODES_PER_SWITCH = 32,
    /* The host's messages within a node: nanoseconds, and bytes in a nanosecond. */
    MEMORY_LATENCY = 300,
    MEMORY_OVERHEAD = 150,
    MEMORY_SPEED = 6,
};

/* The ranks that an algorithm runs among, their link, and what they have to move. Times sixty-four,
 * the bytes of any buffer still fit in a size_t. */
struct setting {
    duration latency, overhead, per_byte;
    size_t eager;
    size_t crowd;      /* how many ranks share a link when all send far */
    size_t ring_crowd; /* and when all send to the next rank */
    size_t ranks;      /* at least two */
    size_t bytes;      /* of the vector, or of an average block */
    size_t odd;        /* this many blocks have a byte more */
    size_t radix, fanout, window, segment, slice; /* as in a task */
    size_t nodes, widest;                         /* as in the levels of a task */
    formula *between;
    bool reduces, in_order, shares_memory;
    bool is_stream; /* the link is TCP */
};

/* The time is lead + work. When runs follow each other closely, only the first pays its lead. */
struct estimate {
    duration lead, work;
    size_t scratch, peers; /* the most at any rank */
};

/* Steps in which the radix multiplies 1 up to at least n. */
static inline size_t levels_to(size_t n, size_t radix)
{
    size_t levels = 0;
    for (size_t reach = 1; reach < n; reach *= radix)
        levels++;
    return levels;
}

/* How many pieces of at most `size` bytes, and at least one. A size of 0 means no limit. */
static inline size_t piece_count(size_t bytes, size_t size)
{
    return size && bytes > size ? divide_up(bytes, size) : 1;
}

/* The receiver's answer takes a round trip, and queues behind what the receiver is sending: on a
 * fabric a packet train, and in a stream half of a message like this one. */
static inline duration handshake(const setting *s, size_t bytes)
{
    if (bytes <= s->eager)
        return 0;
    const duration queued = s->is_stream ? s->per_byte * bytes * s->crowd / 2 : 0;
    return 2 * (s->latency + s->overhead) + s->eager * s->per_byte + queued;
}

static inline duration on_link(const setting *s, size_t bytes, size_t crowd)
{
    return bytes * (s->per_byte * crowd + (s->reduces ? REDUCE_PER_BYTE : 0));
}

/* All ranks at once send to some peers and receive from as many, `bytes` in all. */
static inline duration swap(const setting *s, size_t peers, size_t bytes, size_t crowd)
{
    const duration asking = bytes > s->eager ? handshake(s, divide_up(bytes, peers)) : 0;
    return s->latency + 2 * peers * s->overhead + on_link(s, bytes, crowd) +
           asking * (s->is_stream ? peers : 1);
}

static inline setting moving(const setting *s, size_t bytes)
{
    setting plain = *s;
    plain.reduces = false;
    plain.bytes = bytes;
    return plain;
}

static inline size_t in_blocks(const setting *s, size_t count)
{
    return count * s->bytes + (s->odd ? count * s->odd / s->ranks : 0);
}

static inline estimate then(estimate a, estimate b)
{
    return (estimate){a.lead + b.lead, a.work + b.work, larger(a.scratch, b.scratch),
                      larger(a.peers, b.peers)};
}

/* What it adds when every rank sends this far. Ranks that are further apart than one switch reaches
 * also share the links between switches, of which most networks have half as many. */
static inline duration between_switches(const setting *s, size_t bytes, size_t distance)
{
    const size_t reach = s->crowd * NODES_PER_SWITCH;
    return s->ranks > reach ? s->per_byte * bytes * smaller(distance, reach) / NODES_PER_SWITCH : 0;
}

/* A segment passes `depth` links. The busiest rank has `load` messages for each, and on the way to
 * the last rank there are `turns`. */
static inline estimate down_tree(const setting *s, size_t depth, size_t load, size_t turns,
                                 size_t crowd)
{
    const size_t count = piece_count(s->bytes, s->segment), piece = divide_up(s->bytes, count);
    const duration message = s->overhead + on_link(s, piece, crowd), asking = handshake(s, piece);
    const duration hop = s->latency + s->overhead + asking;
    /* A rank looks only a few segments ahead, so it cannot hide a long hop behind short ones. */
    const duration pace = load * message + (count > 1 ? asking + s->overhead : 0);
    return (estimate){depth * hop + (turns - load) * message,
                      pace + (count - 1) * longer(pace, hop / SLOTS), s->reduces ? piece : 0, load};
}

/* Two collectives on a vector that is cut into a block for each rank. Only the first reduces. */
static inline estimate in_two_phases(const setting *s, formula *first, formula *second)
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

/* A collective among the ranks of a node, on a vector or on blocks of this size. */
duration time_within(collective which, size_t ranks, size_t bytes, bool shares_memory);
