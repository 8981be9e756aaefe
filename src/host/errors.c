#include "host/errors.h"

#include "base/text.h"
#include "host/job.h"

#include <stdatomic.h>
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
        return MPI_ERR_OTHER;
    }
}

/* For the two failures that a setting may cure, and whose class does not say so. */
static void explain_once(int error_class)
{
    static atomic_flag explained = ATOMIC_FLAG_INIT;
    if ((error_class != MPI_ERR_NO_MEM && error_class != MPI_ERR_OTHER) || !job.node.pool ||
        atomic_flag_test_and_set(&explained))
        return;
    if (error_class == MPI_ERR_NO_MEM)
        complain("rank %d is out of memory, or of shared memory (see TUTTI_POOL)", job.rank);
    else if (job.node.single_copy)
        complain("a transfer failed at rank %d; if process_vm_readv cannot reach the buffers, set "
                 "TUTTI_SINGLE_COPY=off",
                 job.rank);
}

int raise_error(MPI_Comm comm, collective which, int error_class)
{
    MPI_Errhandler handler;
    explain_once(error_class);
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
    /* MPICH's launcher drops the output that it has not passed on when it hears of the abort. */
    nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
    PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    _exit(EXIT_FAILURE);
}
