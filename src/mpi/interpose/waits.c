/* Every call that completes requests, and those in which the host would not move Tutti's. */
#include "mpi/host/progress.h"
#include "mpi/interpose/export.h"
#include "mpi/request/completion.h"

#define COMPLETING_FUNCTION(name, parameters, passed, count, handles, stand_in)    \
    MPI_FUNCTION(name, parameters, passed)                                         \
    {                                                                              \
        return completion_is_needed(count, handles) ? stand_in : host.name passed; \
    }

FOR_COMPLETIONS(COMPLETING_FUNCTION)

#ifdef HAS_ASYNC_THINGS

/* MPICH runs no hook in its one-sided and partitioned calls, nor in any call once MPI_Finalize has
 * begun. A program may wait by calling one of these over and over. */
#define POLLING_FUNCTION(name, parameters, passed) \
    MPI_FUNCTION(name, parameters, passed)         \
    {                                              \
        if (progress_has_work())                   \
            progress_poll();                       \
        return host.name passed;                   \
    }

FOR_POLLS(POLLING_FUNCTION)

MPI_FUNCTION(MPI_Win_wait, (MPI_Win window), (window))
{
    int code = MPI_SUCCESS, done = false;
    while (progress_has_work() && !(code = host.MPI_Win_test(window, &done)) && !done)
        progress_poll();
    return code || done ? code : host.MPI_Win_wait(window);
}

#endif
