/* Each function is exported under both of its names, since Fortran bindings call the PMPI_ one.
 * All that it does is jump. */
#include "base/environment.h"
#include "mpi/front/route.h"
#include "mpi/host/signatures.h"

#include <pthread.h>
#include <stdint.h>
#include <string.h>

/* Handles are ints in one MPI and pointers in another. A whole word carries either. */
#define MPI_Comm uintptr_t
#define MPI_Datatype uintptr_t
#define MPI_Errhandler uintptr_t
#define MPI_File uintptr_t
#define MPI_Group uintptr_t
#define MPI_Info uintptr_t
#define MPI_Message uintptr_t
#define MPI_Op uintptr_t
#define MPI_Request uintptr_t
#define MPI_Session uintptr_t
#define MPI_Win uintptr_t

static int missing(void)
{
    return MPI_ERR_OTHER;
}

typedef void any_function(void);

/* ISO C has no cast from dlsym's result to a function. */
static any_function *function_of(const char *name)
{
    any_function *function = (any_function *)missing;
    const void *const found = route_of(name);
    if (found)
        memcpy(&function, &found, sizeof found);
    return function;
}

static void prepare(const char *first_called);

/* The label gives the exported name, which mpi.h has declared with other types. The target is
 * atomic, so that a thread which finds it aimed also finds the core ready. */
#define EXPORT(name, parameters, passed)                                              \
    static int first_##name parameters;                                               \
    static int(*_Atomic target_##name) parameters = first_##name;                     \
    static int first_##name parameters                                                \
    {                                                                                 \
        prepare(#name);                                                               \
        return target_##name passed;                                                  \
    }                                                                                 \
    __attribute__((visibility("default"))) int jump_##name parameters __asm__(#name); \
    int jump_##name parameters                                                        \
    {                                                                                 \
        return target_##name passed;                                                  \
    }

#define BOTH_NAMES(name, parameters, passed, ...) \
    FOR_NAME(name, parameters, passed) FOR_NAME(P##name, parameters, passed)
#define COLLECTIVE_FUNCTION(...) BOTH_NAMES(__VA_ARGS__, )
#define FOR_ALL_NAMES                                          \
    COLLECTIVE_FUNCTIONS FOR_CONSTRUCTORS(COLLECTIVE_FUNCTION) \
        FOR_OTHER_FUNCTIONS(COLLECTIVE_FUNCTION)

#define FOR_NAME EXPORT
FOR_ALL_NAMES
#undef FOR_NAME
#define FOR_NAME(name, parameters, ...) target_##name = (int(*) parameters)function_of(#name);

static void aim_all(void)
{
    route_open();
    FOR_ALL_NAMES
}

static void prepare(const char *first_called)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, aim_all);
    if (text_matches(first_called, "?(P)MPI_@(Init|Init_thread|Session_init)"))
        route_explain();
}
