#include "host/fortran.h"

#include "host/errors.h"
#include "host/functions.h"
#include "host/job.h"
#include "host/libraries.h"

#include <stdatomic.h>
#include <string.h>

#define BINDINGS "libmpi_mpifh.so"

static bool host_is_affected, some_rank_has_bindings;

/* The version is asked at run time, since Open MPI 4 and 5 have one soname. */
void fortran_start(void)
{
    static const char family[] = "Open MPI v", first_in_doubt[] = "Open MPI v4.1.5";
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    PMPI_Get_library_version(version, &length);
    host_is_affected =
        !strncmp(version, family, strlen(family)) && strverscmp(version, first_in_doubt) >= 0;
    int loaded = host_is_affected && library_is_loaded(BINDINGS "*");
    host.MPI_Allreduce(MPI_IN_PLACE, &loaded, 1, MPI_INT, MPI_LOR, job.world);
    some_rank_has_bindings = loaded;
}

static bool bindings_came_late(void)
{
    static atomic_ullong loads_without;
    const unsigned long long loads = library_loads();
    if (loads != loads_without && library_is_loaded(BINDINGS "*"))
        return true;
    loads_without = loads;
    return false;
}

const char *fortran_objection(collective which)
{
    const bool has_arrays = which == GATHERV || which == SCATTERV || which == ALLGATHERV ||
                            which == ALLTOALLV || which == ALLTOALLW || which == REDUCE_SCATTER;
    if (!host_is_affected || !has_arrays)
        return NULL;
    if (some_rank_has_bindings)
        return "Open MPI's Fortran bindings need a request of the host's";
    if (bindings_came_late() && library_is_calling(BINDINGS "*")) /* other ranks may not know */
        abort_job("Open MPI's Fortran bindings were loaded after MPI_Init; load them before it, or "
                  "add " BINDINGS " to LD_PRELOAD");
    return NULL;
}
