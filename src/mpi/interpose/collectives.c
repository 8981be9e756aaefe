/* Every form of every collective. */
#include "mpi/dispatch/fast.h"
#include "mpi/dispatch/serve.h"
#include "mpi/interpose/export.h"

/* The long way is a function of its own, so that the fast one stores no arguments. */
#define COLLECTIVE_FUNCTION(name, parameters, passed, fields)                    \
    __attribute__((noinline)) static int serve_##name parameters                 \
    {                                                                            \
        entry e;                                                                 \
        int code = serve(&(arguments){.comm = comm, SPREAD fields}, &e);         \
        if (code == HANDED_ON) {                                                 \
            code = host.name passed;                                             \
            accounts_end(&e);                                                    \
        }                                                                        \
        return code;                                                             \
    }                                                                            \
    MPI_FUNCTION(name, parameters, passed)                                       \
    {                                                                            \
        int code = MPI_SUCCESS;                                                  \
        return fast_call(&(const arguments){.comm = comm, SPREAD fields}, &code) \
                   ? code                                                        \
                   : serve_##name passed;                                        \
    }

COLLECTIVE_FUNCTIONS
