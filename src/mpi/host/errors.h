/* Failures, as MPI reports them. */
#pragma once

#include "base/status.h"
#include "core/problem.h"

#include <mpi.h>

int error_class_of(status outcome);
/* Keeps the class of an error code of the host's. */
status status_of_code(int code);
/* Calls the communicator's error handler, and returns the class if that returns. */
int raise_error(MPI_Comm comm, collective which, int error_class);
/* For a failure in the middle of a call that no rank could recover from. */
_Noreturn void abort_job(const char *why);
