/* MPICH drops its hooks before it runs the program's last callbacks in MPI_Finalize. A persistent
 * collective that is started there is moved by the calls that wait or test for it. */
#include "entry/export.h"
#include "host/progress.h"

#ifdef HAS_ASYNC_THINGS

#define WAITING_FUNCTION(name, parameters, passed, test)  \
    MPI_FUNCTION(name, parameters, passed)                \
    {                                                     \
        int code = MPI_SUCCESS, done = false;             \
        while (!code && !done && progress_without_hook()) \
            code = test;                                  \
        return code || done ? code : host.name passed;    \
    }

#define TESTING_FUNCTION(name, parameters, passed) \
    MPI_FUNCTION(name, parameters, passed)         \
    {                                              \
        progress_without_hook();                   \
        return host.name passed;                   \
    }

static int test_some(int count, MPI_Request requests[], int *ended, int which[],
                     MPI_Status statuses[], int *done)
{
    const int code = host.MPI_Testsome(count, requests, ended, which, statuses);
    *done = code || *ended;
    return code;
}

FOR_WAITS(WAITING_FUNCTION)
FOR_TESTS(TESTING_FUNCTION)

#endif
