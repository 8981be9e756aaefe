#include "mpi/host/intel.h"

#include "base/environment.h"

#include <mpi.h>
#include <stdlib.h>

bool host_is_intel(void)
{
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    return !PMPI_Get_library_version(version, &length) && text_matches(version, "Intel(R) MPI*");
}

bool host_splits_threads(void)
{
    return (text_matches(getenv("I_MPI_THREAD_SPLIT"), SWITCHED_ON) ||
            text_matches(getenv("I_MPI_ASYNC_PROGRESS"), SWITCHED_ON)) &&
           host_is_intel();
}

bool host_hangs_on_segments(void)
{
    static _Atomic enum { UNASKED, NO, YES } answer;
    if (answer == UNASKED)
        answer = host_is_intel() ? YES : NO;
    return answer == YES;
}
