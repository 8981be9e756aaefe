/* Reads a collective's arguments as its traits say. */
#pragma once

#include "mpi/datatype/invocation.h"

/* The problem's group fields and `references` must be set. Returns an MPI error class. The
 * invocation needs releasing either way. */
int invocation_describe(invocation *v, const arguments *a);
