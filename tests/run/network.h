/* A transport for ranks that take turns on one thread. It reads and writes each buffer at the last
 * moment that MPI may, and ends requests in random order. */
#pragma once

#include "exec/p2p/transport.h"
#include "trial.h"

enum { MOST_PROCESSES = 72 };

typedef struct message message;

typedef struct {
    transport transport;
    struct network *network;
    int process;
} endpoint;

typedef struct network {
    trial groups;       /* only its numbers of ranks matter */
    size_t eager_bytes; /* a shorter send ends at once, unless it is synchronous */
    uint64_t seed;
    size_t fail_message, fail_post;     /* if not 0, counts down to a failure */
    void (*give_way)(struct network *); /* lets other ranks run while one waits */

    size_t waiting, most_waiting; /* sends and receives that have not met */
    size_t requests, most_requests, abandoned, longest_message;
    endpoint endpoints[MOST_PROCESSES];
    message *unmatched[MOST_PROCESSES][MOST_PROCESSES];
} network;

network *network_create(int ranks, int remote_ranks, size_t eager_bytes, uint64_t seed);
void network_free(network *n);
