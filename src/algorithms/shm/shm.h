/* What a shared-memory algorithm's file needs: its steps, and the terms of its cost. */
#pragma once

#include "algorithms/cost.h"
#include "algorithms/shm/machine.h"
#include "shm/transfer.h"

/* Defines a descriptor. After the condition come the defaults of any parameters. */
#define SHM_ALGORITHM(which, label, run, price, ...)                                           \
    const algorithm which##_shm_##label = {which, "shm_" #label, .cost = price, .steps = &run, \
                                           .when = &when_##__VA_ARGS__}
#define FRAGMENT(bytes) .parameters[PARAMETER_FRAGMENT] = {true, bytes}
#define THRESHOLD(bytes) .parameters[PARAMETER_THRESHOLD] = {true, bytes}

extern const condition when_on_node;
extern const shm_steps stream_steps, lending_steps, fold_steps, sliced_steps;

static inline bool is_on_node(const problem *x)
{
    return !x->placement && x->ranks <= LARGEST_TEAM && x->unit <= LARGEST_UNIT;
}

/* A sliced sum's message has room for a line, a slice for each rank, and the sum. */
static inline bool can_slice(const problem *x)
{
    return is_on_node(x) && x->ranks > 1 &&
           x->unit * ((size_t)x->ranks + 1) <= LARGEST_MESSAGE - 2 * CACHE_LINE;
}

static inline distance widest_distance(const setting *s)
{
    return distance_between(0, s->ranks - 1, s->ranks);
}

static inline estimate taking(uint64_t picoseconds)
{
    return (estimate){.work = picoseconds * PICOSECOND};
}

/* Picoseconds from a message's publication until the last of its readers has its flag. */
static inline uint64_t flag_time(distance far, size_t readers)
{
    return line_time(far) + readers * SERVE_TIME;
}

/* For a rank to take in one more message, whose flag it has fetched beforehand. Of the `sharers`
 * of a cache that read the same bytes, only the first fetches them from afar. */
static inline uint64_t read_time(distance far, size_t bytes, size_t sharers)
{
    const uint64_t afar = bytes > SLOT_BYTES ? line_time(far) / 2 + bytes * byte_time(far) : 0;
    const uint64_t near =
        bytes > SLOT_BYTES ? line_time(IN_CACHE) / 2 + bytes * byte_time(IN_CACHE) : 0;
    return ISSUE_TIME + (afar + near * (sharers - 1)) / sharers;
}

/* The least time in which all ranks together can fetch so much from each other's caches. */
static inline uint64_t fabric_time(const setting *s, size_t bytes)
{
    return widest_distance(s) == BETWEEN_SOCKETS ? bytes / 4 * LINK_BYTE_TIME
           : widest_distance(s) == IN_SOCKET     ? bytes * FABRIC_BYTE_TIME
                                                 : 0;
}

/* The least that a read from beyond the slot is charged for. */
enum { PAST_SLOT = SLOT_BYTES + 1 };

/* A reader's share of a message for several. */
static inline size_t share_of(size_t bytes, size_t shares)
{
    return bytes * shares > SLOT_BYTES ? larger(bytes, PAST_SLOT) : bytes;
}

static inline size_t cache_sharers(const setting *s)
{
    return smaller(s->ranks, CACHE_CORES);
}
