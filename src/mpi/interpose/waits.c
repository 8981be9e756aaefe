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

/* MPICH runs no hook in its one-sided and partitioned calls, nor in any call once MPI_Finalize has
 * begun. Intel MPI reaches none in a probe or a test. */
#define POLLING_FUNCTION(name, parameters, passed) \
    MPI_FUNCTION(name, parameters, passed)         \
    {                                              \
        progress_nudge();                          \
        return host.name passed;                   \
    }

FOR_POLLS(POLLING_FUNCTION)

#define WAITING_FUNCTION(name, parameters, passed, test)            \
    MPI_FUNCTION(name, parameters, passed)                          \
    {                                                               \
        int code = MPI_SUCCESS, done = false;                       \
        while (progress_has_work() && !(code = host.test) && !done) \
            progress_nudge();                                       \
        return code || done ? code : host.name passed;              \
    }

FOR_POLLED_WAITS(WAITING_FUNCTION)
