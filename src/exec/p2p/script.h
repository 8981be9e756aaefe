/* A short plan as a straight line of transport calls, for a blocking call that is repeated. Playing
 * one needs no bookkeeping, and a message that is awaited at once needs no request. */
#pragma once

#include "algorithms/catalogue.h"
#include "exec/p2p/steps.h"

typedef struct script script;

/* NULL if the plan is long, needs much memory, or has no order that is safe whatever the order in
 * which its messages end; or if memory ran out. Release it with free(). */
script *script_write(const problem *x, const method *how);
size_t script_scratch_bytes(const script *s);

/* On packed buffers. A message that fails sets *outcome. Returns a failure if one could not be
 * posted; those under way have then been abandoned. */
status script_play(const script *s, workspace *w, char *const areas[AREAS], status *outcome);
