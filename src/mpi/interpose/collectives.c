/* Every form of every collective. */
#include "mpi/dispatch/fast.h"
#include "mpi/dispatch/serve.h"
#include "mpi/interpose/export.h"

/* The long way is a function of its own, so that the fast one stores no arguments. */
#define COLLECTIVE_FUNCTION(name, parameters, passed, fields)                                  \
    __attribute__((noinline)) static int serve_##name parameters                               \
    {                                                                                          \
        const arguments given = {.comm = comm, SPREAD fields};                                 \
        entry e;                                                                               \
        int code = MPI_SUCCESS;                                                                \
        if (job.settings.watched) {                                                            \
            e = (entry){given.collective, .form = given.form};                                 \
            accounts_begin(&e);                                                                \
            if (fast_call(&given, &code, &e))                                                  \
                return code;                                                                   \
        }                                                                                      \
        if ((code = serve(&given, &e)) == HANDED_ON) {                                         \
            code = host.name passed;                                                           \
            accounts_end(&e);                                                                  \
        }                                                                                      \
        return code;                                                                           \
    }                                                                                          \
    MPI_FUNCTION(name, parameters, passed)                                                     \
    {                                                                                          \
        int code = MPI_SUCCESS;                                                                \
        return !job.settings.watched &&                                                        \
                       fast_call(&(const arguments){.comm = comm, SPREAD fields}, &code, NULL) \
                   ? code                                                                      \
                   : serve_##name passed;                                                      \
    }

COLLECTIVE_FUNCTIONS
