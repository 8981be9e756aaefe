/* A plan knows only blocks that fill their places. These make such a call of any other. */
#pragma once

#include "algorithms/catalogue.h"
#include "base/status.h"
#include "core/call.h"

/* Says whether this rank's own block fits. STATUS_PENDING: it does not, and nothing has been
 * fitted.
 */
status fit_to_plan(call *fitted, const call *given, const method *how);
/* Before each run. */
void load_fitted(const call *fitted, const call *given);

/* Leaves only the front of each place to be read or written. */
void narrow_places(buffer *places, size_t place_bytes, size_t used_bytes);
/* Whether each message ends at its last receiver, so that spare room is harmless. */
bool follows_senders(const problem *x, const algorithm *a);
