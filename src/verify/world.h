/* The symbolic buffers of all ranks in a scenario, and the check of what they hold at the end.
 * It knows nothing of plans, so anything that moves and combines spans can be verified with it. */
#pragma once

#include "verify/memory.h"
#include "verify/scenario.h"

typedef struct {
    role role;
    size_t bytes[AREAS]; /* the caller sets that of AREA_SCRATCH */
    memory memory[AREAS];
} participant;

typedef struct {
    scenario scenario;
    participant *ranks;
    terms terms;
    stretch *staged; /* a result, until it is written */
    size_t staged_count, staged_room;
} world;

/* With every input in its place. NULL if memory ran out. */
world *world_new(const scenario *s);
void world_free(world *w);

typedef struct {
    int rank;
    span span;
} location;

/* These refuse spans that are out of bounds or of unequal size, bytes that nothing has written,
 * writes to what the user only lent, and operands that are not the same whole elements.
 * `step_number` is kept with the result, to be named if that turns out wrong. */
bool world_copy(world *w, location to, location from, size_t step_number, error_text *why);
/* The label and the padding are bytes that no result may have. */
bool world_enclose(world *w, location cell, location from, size_t step_number, error_text *why);
bool world_reduce(world *w, location to, location left, location right, size_t step_number,
                  error_text *why);

/* Whether every rank has what MPI promises: each contribution once, in rank order unless the
 * operation commutes, and in an allreduce combined alike on all ranks. */
bool world_check_results(world *w, error_text *why);

typedef struct {
    char text[64];
} span_text;

/* "out[8..24)" */
span_text format_span(span s);
