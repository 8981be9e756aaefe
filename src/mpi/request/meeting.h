/* Persistent requests may be started in any order, so each has a context of its own. Making one
 * waits for nobody: its ranks meet in nonblocking calls of the communicator's context. Each
 * meeting serves twice as many requests as the last, up to LARGEST_RESERVE. */
#pragma once

#include "mpi/comm/context.h"

/* With at least what this path needs. It becomes ready later. NULL without memory. */
context *context_open_later(context *parent, collective which, path wanted);
