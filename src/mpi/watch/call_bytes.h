/* The size of a call that Tutti has not described. */
#pragma once

#include "mpi/datatype/arguments.h"

typedef struct {
    size_t bytes;  /* of this rank's larger buffer */
    size_t blocks; /* in it; at least 1 */
} call_size;

/* Only for a call that the host has accepted, since this checks nothing. */
call_size size_of_call(const arguments *a);
