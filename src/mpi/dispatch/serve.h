/* The way of a call: describe it, choose a path, and run it. */
#pragma once

#include "mpi/datatype/arguments.h"
#include "mpi/watch/accounts.h"

enum { HANDED_ON = -1 };

/* Returns an MPI error code, or HANDED_ON. The caller then makes the host's call and ends `e`. */
int serve(const arguments *a, entry *e);
