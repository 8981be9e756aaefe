/* How a rank learns the size of an announced call (see select/announce.h), without taking the
 * message that tells it. */
#pragma once

#include "mpi/comm/messages.h"

/* The step of the envelope that tells this rank the size, as it is for blocks of one byte. */
status find_telling_step(problem x, const method *envelope, step *found);

/* Gives the size of a block in that step's message, again and again until it has been received.
 * STATUS_PENDING until it has come, unless it `waits`. */
status peek_size(messenger *m, const step *telling, bool waits, size_t *bytes);
