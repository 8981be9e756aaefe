/* Collectives that pass data along a team's hierarchy, so that no rank reads from, or is read by,
 * more than a few others. For teams past FAN_IN ranks. */
#pragma once

#include "node/flow.h"

void relay_bcast(const flow *f, int root);
/* Barrier, reduce and allreduce. With root NOBODY every rank gets the result. */
void relay_reduce(const flow *f, int root, ordering order);
/* For when all blocks together fit one message. */
void relay_allgather(const flow *f);
void relay_scatter(const flow *f, int root);
