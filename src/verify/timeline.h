/* Fills a timeline with all ranks' plans, for the clock to run. */
#pragma once

#include "verify/clock.h"

/* What the clock needs of a rank beside its timeline. */
typedef struct {
    size_t *waits; /* a step's begin at its first_wait */
    size_t wait_count, wait_room, step_room;
} wait_list;

/* Leaves every start and end negative, and every message paired. `lists` has one for each rank. */
bool timeline_fill(timeline *t, wait_list *lists, const scenario *s, const method *how,
                   error_text *why);
