/* Fills a timeline with all ranks' plans, for the clock to run. */
#pragma once

#include "algorithms/catalogue.h"
#include "verify/scenario.h"

typedef struct {
    step step; /* its peer is numbered as in the scenario; its waits mean nothing here */
    size_t round;
    /* Seconds. A send lasts until its last byte has left, and a receive from when it is posted
     * until its data has been taken in. */
    double start, end;
    size_t partner; /* of a message: the number of its other half among the peer's steps */
} timed_step;

typedef struct {
    timed_step *steps; /* in the order of the plan */
    size_t count;
    size_t rounds; /* those that have steps */
    size_t bytes_sent, bytes_received, scratch_bytes;
    double end;
} rank_timeline;

typedef struct {
    int ranks;
    rank_timeline *of; /* by rank */
    double end;
    size_t depth; /* the most messages in a row, each of which waits for the one before */
    size_t messages, bytes;
    size_t busiest_link_bytes; /* the most that enters or leaves one node */
} timeline;

enum { MOST_TIMED_STEPS = 4 << 20 };

/* What the clock needs of a rank beside its timeline. */
typedef struct {
    size_t *waits; /* a step's begin at its first_wait */
    size_t wait_count, wait_room, step_room;
} wait_list;

/* Leaves every start and end negative, and every message paired. `lists` has one for each rank. */
bool timeline_fill(timeline *t, wait_list *lists, const scenario *s, const method *how,
                   error_text *why);
void timeline_free(timeline *t);
