/* The cost clock: runs all ranks' plans for one scenario against the figures of a link. */
#pragma once

#include "select/link.h"
#include "verify/timeline.h"

static inline double in_seconds(duration time)
{
    return (double)time / (double)SECOND;
}

/* The method must suit the scenario. Refuses more than MOST_TIMED_STEPS steps in all. Call
 * timeline_free whatever the outcome. */
bool clock_run(const scenario *s, const method *how, const link_model *preference, timeline *result,
               error_text *why);
