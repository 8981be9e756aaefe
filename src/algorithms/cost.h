/* The terms in which an algorithm states its cost, in the manner of LogGP. */
#pragma once

#include "algorithms/catalogue.h"
#include "base/duration.h"
#include "plan/shapes/fold.h"

/* What a processor takes for a local step of a plan, and for a byte. */
#define STEP_TIME (60 * NANOSECOND)
#define COPY_PER_BYTE (50 * PICOSECOND)
#define REDUCE_PER_BYTE (50 * PICOSECOND)

enum {
    ROUNDS_HELD = 8, /* by a runner at once */
    SLOTS = 4,       /* pipelines keep this many segments in scratch, however long the vector */
    /* The host's messages within a node: nanoseconds, bytes in a nanosecond, and bytes. */
    MEMORY_LATENCY = 300,
    MEMORY_OVERHEAD = 150,
    MEMORY_SPEED = 6,
    MEMORY_EAGER = 4000,
};

typedef struct {
    duration latency, overhead, per_byte;
    size_t eager;
} link_times;

/* The ranks that an algorithm runs among, their link, and what they have to move. */
struct setting {
    link_times link;
    duration summing; /* for each byte that arrives */
    size_t train;     /* bytes that a network sends in one go */
    duration burst;   /* the time on the link that a token bucket saves a call; or 0 */
    size_t ranks, remote_ranks;
    size_t crowd;    /* how many ranks share a link */
    size_t cycle;    /* ranks this far apart do. 0: adjacent ranks do */
    size_t bytes;    /* of the vector, or of an average block */
    size_t odd;      /* this many blocks have a byte more */
    size_t excess;   /* of the longest block over the average, where all ranks know it */
    size_t partners; /* on other nodes, of an average rank in an alltoallv; 0: all */
    size_t radix, fanout, window, segment, slice, cell; /* as in a task */
    size_t fragment, threshold;                         /* as in a transfer */
    collective collective;
    size_t processors;    /* unless 0, all nodes share so many */
    size_t nodes, widest; /* as in the levels of a task */
    formula *between, *carrier;
    bool has_root, shares_memory, sends_empty;
    bool is_regular; /* the nodes are filled alike, in runs or round-robin */
    bool is_stream;  /* the link is TCP */
};

/* The time is lead + work. When runs follow each other closely, their leads overlap. */
struct estimate {
    duration lead, work;
    duration period;       /* the least time between such runs, if each waits for an earlier one */
    size_t scratch, peers; /* the most at any rank */
    duration effort;       /* what messages between nodes take of all processors together */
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

static inline size_t in_blocks(const setting *s, size_t count)
{
    return count * s->bytes + (s->odd ? quotient(count * s->odd, s->ranks) : 0);
}

static inline duration total(estimate e)
{
    return e.lead + e.work;
}

static inline duration pace(estimate e)
{
    return longer(e.work, e.period);
}

/* Two things that go on at once. One processor serves both, so they never overlap fully. */
static inline duration overlapped(duration a, duration b)
{
    return longer(a, b) + shorter(a, b) / 4;
}

/* The same where they get in each other's way, as a processor's time for messages and the link's
 * do. The clock overlaps those two fully, and SimGrid hardly. */
static inline duration half_overlapped(duration a, duration b)
{
    return longer(a, b) + shorter(a, b) / 2;
}

static inline estimate then(estimate a, estimate b)
{
    return (estimate){a.lead + b.lead,          a.work + b.work,
                      a.period + b.period,      larger(a.scratch, b.scratch),
                      larger(a.peers, b.peers), a.effort + b.effort};
}

static inline estimate repeated(size_t n, estimate e)
{
    return (estimate){n * e.lead, n * e.work, n * e.period, e.scratch, e.peers, n * e.effort};
}

/* Another algorithm's cost as a part, on these ranks and bytes. It may leave out the sums. */
estimate part_cost(const setting *s, formula *cost, size_t ranks, size_t bytes, bool sums);
/* Two collectives on a vector that is cut into a block for each rank. Only the first reduces.
 * From a root, slices of this many rounds overlap. */
estimate in_two_phases(const setting *s, formula *first, formula *second, size_t rounds);

/* How many nodes the ranks at multiples of this distance visit, where they are not adjacent. */
static inline size_t nodes_visited(const setting *s, size_t distance)
{
    if (is_power_of_two((int)s->cycle))
        return larger(s->cycle >> __builtin_ctzll(distance), 1);
    size_t divisor = s->cycle;
    for (size_t rest = distance % divisor, next; rest; divisor = rest, rest = next)
        next = divisor % rest;
    return s->cycle / divisor;
}

/* Of the peers at 1, 2 ... times this distance from rank 0, how many are on other nodes. */
static inline size_t far_peers(const setting *s, size_t distance, size_t peers)
{
    ASSUME(distance && s->crowd);
    if (s->cycle)
        return peers - quotient(peers, nodes_visited(s, distance));
    return distance < s->crowd ? peers - smaller(peers, quotient(s->crowd - 1, distance)) : peers;
}

/* How many messages leave a node when every rank sends to such peers. */
static inline size_t leaving(const setting *s, size_t distance, size_t peers)
{
    if (s->crowd == 1)
        return peers;
    distance = smaller(distance, s->ranks - distance);
    /* Unless the ranks fill whole cycles, no distance keeps all messages within nodes. */
    if (s->cycle && s->crowd * s->cycle != s->ranks)
        return smaller(peers * (s->crowd - s->crowd / (2 * s->cycle)),
                       (s->ranks - s->crowd) * s->crowd);
    const size_t far = far_peers(s, distance, peers), near = s->cycle ? 0 : peers - far;
    return smaller(far * s->crowd + distance * near * (near + 1) / 2,
                   (s->ranks - s->crowd) * s->crowd);
}

/* The same where the ranks swap in pairs. */
static inline size_t leaving_in_pairs(const setting *s, size_t distance)
{
    if (!is_power_of_two((int)s->ranks)) /* folding has moved them */
        return s->cycle ? leaving(s, 1, 1) : 2 * distance >= s->crowd ? s->crowd : distance;
    return s->cycle || s->crowd & (2 * distance - 1) ? leaving(s, distance, 1) : 0;
}

/* Of the ranks at multiples of this distance, the most that are on one node. */
static inline size_t sharing(const setting *s, size_t distance)
{
    if (!s->cycle)
        return divide_up(s->crowd, distance);
    const size_t nodes = smaller(nodes_visited(s, distance), divide_up(s->ranks, s->crowd));
    return divide_up(s->ranks, distance * nodes);
}

/* All ranks at once send `bytes` to each of some peers, and receive as much. Of these messages,
 * `out` leave each node. */
estimate swap(const setting *s, size_t peers, size_t bytes, size_t out);
/* Of so many messages between nodes. */
duration effort_of(const setting *s, size_t messages, size_t bytes);
/* What the longest block adds to an allgather, if a link carries it so many times in a row. */
static inline duration excess_time(const setting *s, size_t times)
{
    return s->link.per_byte * s->excess * times;
}
/* What it adds when all ranks send this far. */
duration between_switches(const setting *s, size_t bytes, size_t distance);

/* The two for groups of so many adjacent ranks. Those that fit the switches have half the way, and
 * need no link between them. */
estimate swap_in_groups(const setting *s, size_t group, size_t peers, size_t bytes, size_t out);
duration out_of_switches(const setting *s, size_t group, size_t bytes);

/* On a segment's way to the last rank of a tree, it passes `depth` links, and those ranks send
 * `turns` messages. The busiest rank sends `load`. */
typedef struct {
    size_t depth, turns, load;
} route;

/* `far` counts only messages between nodes. The busiest link has `out` of them for a segment. */
estimate down_tree(const setting *s, size_t bytes, route all, route far, size_t out);
/* A single message, beside others that make `out` on its link. With 0 it stays in a node. */
estimate one_message(const setting *s, size_t bytes, size_t out);

/* A collective among the ranks of a node, on a vector or on blocks of this size. */
estimate cost_within(collective which, size_t ranks, size_t bytes, bool shares_memory);
