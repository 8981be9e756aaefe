#include "host/functions.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

mpi_functions host, profiler;

static bool in_one_library(const void *a, const void *b)
{
    Dl_info first, second;
    return a == b ||
           (dladdr(a, &first) && dladdr(b, &second) && first.dli_fbase == second.dli_fbase);
}

/* `name` is the PMPI_ one. ISO C has no cast from dlsym's result to a function. */
static void find(const char *name, void *host_field, void *profiler_field)
{
    const void *const own = dlsym(RTLD_NEXT, name), *const outer = dlsym(RTLD_NEXT, name + 1);
    memcpy(host_field, &own, sizeof own);
    if (outer && !in_one_library(own, outer))
        memcpy(profiler_field, &outer, sizeof outer);
}

#define FIND(name, ...) find("P" #name, &host.name, &profiler.name);
#define COLLECTIVE_FUNCTION(name, ...) FIND(name, __VA_ARGS__)

__attribute__((constructor)) void find_functions(void)
{
    if (host.MPI_Init)
        return;
    COLLECTIVE_FUNCTIONS
    FOR_CONSTRUCTORS(FIND)
    FOR_OTHER_FUNCTIONS(FIND)
}
