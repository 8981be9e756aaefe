/* Short nonblocking collectives. A rank publishes all that it gives when the call starts, and
 * reads all that it takes straight from the givers, so nobody needs anything more of a rank that
 * is away. Only long blocks of the v and w forms need both ends. The caller keeps other threads out
 * of a team's postings. */
#pragma once

#include "node/pairwise.h"

typedef struct posting {
    flow flow;
    size_t piece, rounds, given, taken;
    step_number first;
    transfer pairs; /* has no flow unless the call is pairwise */
    struct posting *next;
} posting;

/* From agreed facts alone. */
bool posting_suits(const problem *x);
/* The posting and the call stay where they are until it has ended. */
void posting_start(posting *p, team *t, const call *c);
/* Advances all of the team's postings, and returns STATUS_PENDING until this one has ended. */
status posting_advance(posting *p);
