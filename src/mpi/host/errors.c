#include "mpi/host/errors.h"

#include "base/text.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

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
        return outcome > STATUS_HOST_FAILED ? (int)(outcome - STATUS_HOST_FAILED) : MPI_ERR_OTHER;
    }
}

status status_of_code(int code)
{
    int error_class = MPI_SUCCESS;
    if (code != MPI_SUCCESS)
        PMPI_Error_class(code, &error_class);
    return code == MPI_SUCCESS ? STATUS_DONE : (status)(STATUS_HOST_FAILED + error_class);
}

int raise_error(MPI_Comm comm, collective which, int error_class)
{
    MPI_Errhandler handler;
    PMPI_Comm_get_errhandler(comm, &handler);
    if (handler == MPI_ERRORS_ARE_FATAL) { /* the host's message will not name the collective */
        char text[MPI_MAX_ERROR_STRING];
        int length;
        PMPI_Error_string(error_class, text, &length);
        log_line("%s: %s", collective_name(which), text);
    }
    PMPI_Errhandler_free(&handler);
    PMPI_Comm_call_errhandler(comm, error_class);
    return error_class;
}

void abort_job(const char *why)
{
    log_line("%s", why);
    /* MPICH's launcher drops the output that it has not passed on when it hears of the abort. */
    nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
    PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    _exit(EXIT_FAILURE);
}
