/* The core's version of a function. ../front exports MPI's names, and leads them here. */
#pragma once

#include "mpi/host/functions.h"

/* Begins the definition. The function must be in a list of signatures.h. */
#define MPI_FUNCTION(name, parameters, passed) EXPORTED int tutti_##name parameters
