/* Sleep in place of a wait for a rank that is busy on the network, where ranks outnumber
 * processors. Yielding does not help there: Linux gives a rank that yields as much time as one that
 * works.
 *
 * A sleeper serves none of the host's messages, though the wait may depend on them. So a nap is
 * short, and each that lasts to its end rules out more of the following ones. */
#pragma once

#include "base/basics.h"

#include <stdatomic.h>

/* In shared memory. One side changes its own word and then reads the other, so only sequential
 * consistency keeps both from missing each other. */
typedef struct {
    atomic_uint rings;    /* by its owner, after each message */
    atomic_uint sleepers; /* by any rank */
} bell;

typedef struct {
    bool is_allowed;  /* agreed, since a sender must then ring */
    unsigned penalty; /* how many waits the last nap in vain ruled out, less those forgiven */
    unsigned skips;   /* how many are still ruled out */
} napper;

/* Returns once the bell has rung more than `heard` times, or sooner. */
void nap(napper *n, bell *b, unsigned heard);
void bell_ring(bell *b);
