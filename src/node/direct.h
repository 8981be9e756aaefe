/* A flow straight from one rank's buffer to another's. */
#pragma once

#include "node/flow.h"

/* The ways to reach another rank's buffer, as a set. */
typedef enum {
    UNREACHABLE = 0,
    THROUGH_KERNEL = 1, /* single copy */
    THROUGH_HEAP = 2,   /* zero copy: plain loads and stores */
} reach;

/* For blocks that are not reduced, and whose sizes all ranks know. Returns false on all ranks alike
 * if none of the `wanted` ways suits all buffers, or some copy was refused; the data must then be
 * moved in another way. */
bool direct_copy(const flow *f, collective which, reach wanted);

/* A reduce or allreduce in which each rank combines one slice of the vector. STATUS_PENDING, on all
 * ranks alike, if it must be done in another way. */
status direct_reduce(const flow *f, int root, reach wanted);
