/* A flow by single copy, straight from one rank's buffer to another's. */
#pragma once

#include "node/flow.h"

/* For blocks that are not reduced, and whose sizes all ranks know. Returns
 * false on all ranks alike if some buffer is not packed or some copy was refused; the data must
 * then be moved in another way. */
bool direct_copy(const flow *f, collective which);

/* A reduce or allreduce in which each rank combines one slice of the vector. STATUS_PENDING, on all
 * ranks alike, if it must be done in another way. */
status direct_reduce(const flow *f, int root);
