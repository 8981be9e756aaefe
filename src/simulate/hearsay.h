/* Which ranks each step knows to have arrived: what makes a barrier right. News passes only along
 * a plan's own waits, and from sender to receiver, since a runner and a host promise no more. */
#pragma once

#include "plan/plan.h"

/* One rank's. Begin with zeros, the rank and the number of ranks. */
typedef struct {
    int rank, ranks;
    uint64_t *sets; /* a set of ranks for each step */
} hearsay;

/* Makes room for the steps that the plan has so far. False if memory ran out. */
bool hearsay_extend(hearsay *h, const plan *p);
void hearsay_start(hearsay *h, const plan *p, size_t number);
void hearsay_pass(hearsay *to, size_t receive, const hearsay *from, size_t send);
bool hearsay_knows(const hearsay *h, const plan *p, int rank);
void hearsay_free(hearsay *h);
