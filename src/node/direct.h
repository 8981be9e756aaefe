/* A flow by single copy, straight from one rank's buffer to another's. */
#pragma once

#include "node/flow.h"

/* For blocks of equal size that are not reduced. `root` is NOBODY where there is none. Returns
 * false on all ranks alike if some buffer is not packed or some copy was refused; the data must
 * then be moved in another way. */
bool direct_copy(const flow *f, collective which, int root);
