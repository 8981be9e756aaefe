/* A model of a large node, which the costs and the verifier's clock share. Its figures are of the
 * order that current servers have. Times are in picoseconds. */
#pragma once

#include "base/basics.h"

/* Eight cores share a cache. More ranks than fill one socket are split evenly over two. */
enum { CACHE_CORES = 8, SOCKET_CORES = 48 };

enum {
    SERVE_TIME = 8000,    /* readers of one line queue, and each holds it this long */
    ISSUE_TIME = 12000,   /* for each of many fetches that overlap */
    KERNEL_TIME = 800000, /* a system call that pins pages */
    KERNEL_BYTE_TIME = 30,
    /* All cores together move 250 GB/s within a socket, and 100 GB/s into each from the other. */
    FABRIC_BYTE_TIME = 4,
    LINK_BYTE_TIME = 10,
};

typedef enum { IN_CACHE, IN_SOCKET, BETWEEN_SOCKETS } distance;

static inline size_t socket_of(size_t rank, size_t ranks)
{
    return ranks > SOCKET_CORES && rank >= round_up(ranks / 2, CACHE_CORES);
}

static inline distance distance_between(size_t a, size_t b, size_t ranks)
{
    return a / CACHE_CORES == b / CACHE_CORES           ? IN_CACHE
           : socket_of(a, ranks) == socket_of(b, ranks) ? IN_SOCKET
                                                        : BETWEEN_SOCKETS;
}

/* For one line to come. */
static inline uint64_t line_time(distance far)
{
    return far == IN_CACHE ? 40000 : far == IN_SOCKET ? 110000 : 220000;
}

/* For each byte of a stream that one core reads. */
static inline uint64_t byte_time(distance far)
{
    return far == IN_CACHE ? 50 : far == IN_SOCKET ? 100 : 160;
}
