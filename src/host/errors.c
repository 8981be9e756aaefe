#include "host/errors.h"

#include "base/text.h"

#include <stdlib.h>

int error_class_of(status outcome)
{
    switch (outcome) {
    case STATUS_DONE:
        return MPI_SUCCESS;
    case STATUS_NO_MEMORY:
        return MPI_ERR_NO_MEM;
    case STATUS_TRUNCATED:
        return MPI_ERR_TRUNCATE;
    default:
        return MPI_ERR_OTHER;
    }
}

int raise_error(MPI_Comm comm, collective which, int error_class)
{
    MPI_Errhandler handler;
    PMPI_Comm_get_errhandler(comm, &handler);
    if (handler == MPI_ERRORS_ARE_FATAL) { /* the host's message will not name the collective */
        char text[MPI_MAX_ERROR_STRING];
        int length;
        PMPI_Error_string(error_class, text, &length);
        complain("%s: %s", collective_name(which), text);
    }
    PMPI_Errhandler_free(&handler);
    PMPI_Comm_call_errhandler(comm, error_class);
    return error_class;
}

void abort_job(const char *why)
{
    complain("%s", why);
    PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    abort();
}
