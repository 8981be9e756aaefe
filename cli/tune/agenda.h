/* The cells that `tutti tune` measures: a grid of them, or those of a program's report. */
#pragma once

#include "bench/grid.h"

/* A collective in one form. The blocking kinds have the numbers of their collectives. */
enum { CALL_KINDS = FORMS * COLLECTIVES };

static inline collective collective_of_kind(size_t kind)
{
    return (collective)(kind % COLLECTIVES);
}

static inline form form_of_kind(size_t kind)
{
    return (form)(kind / COLLECTIVES);
}

/* Plain data, so that ranks can send it to each other. */
typedef struct {
    size_t sizes[CALL_KINDS][MOST_SIZES], counts[CALL_KINDS]; /* rising, and none twice */
    int ranks;                                                /* of the report's job, or 0 */
} agenda;

void agenda_of_grid(agenda *a, const grid *g);
/* The costliest cells of a report, among the grid's collectives. */
bool agenda_of_report(agenda *a, const char *file, const grid *g, error_text *why);
