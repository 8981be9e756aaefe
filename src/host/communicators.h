/* Ties a context to each of the program's communicators. */
#pragma once

#include "host/context.h"

/* Collective over the world. */
bool communicators_start(void);
void communicators_stop(void);

/* NULL if the communicator has none yet. */
context *context_of(MPI_Comm comm);
/* Collective over the communicator, and may block. */
context *context_attach(MPI_Comm comm);
