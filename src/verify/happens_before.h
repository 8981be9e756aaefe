/* Which ranks each step knows to have arrived: what makes a barrier right. News passes only along
 * a plan's own waits, and from sender to receiver, since a runner and a host promise no more. */
#pragma once

#include "plan/plan.h"

/* One rank's. Begin with zeros, the rank and the number of ranks. */
typedef struct {
    int rank, ranks;
    uint64_t *sets; /* a set of ranks for each step */
    size_t room;
} happens_before;

/* Makes room for the steps that the plan has so far. False if memory ran out. */
bool happens_before_extend(happens_before *h, const plan *p);
void happens_before_start(happens_before *h, const plan *p, size_t number);
void happens_before_pass(happens_before *to, size_t receive, const happens_before *from,
                         size_t send);
bool happens_before_knows(const happens_before *h, const plan *p, int rank);
void happens_before_free(happens_before *h);
