/* Checks one rank's steps against each other, without trusting the builder's inference. */
#pragma once

#include "base/text.h"
#include "plan/plan.h"

/* Whether a step is ordered after every held step that touches its bytes or shares its channel,
 * and its own spans are the same or apart. `marks` is room for a flag for each held step. */
bool step_is_free_of_races(const plan *p, size_t number, bool *marks, error_text *why);
