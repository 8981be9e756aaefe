/* Every form of every collective. */
#include "entry/export.h"
#include "host/serve.h"

#define COLLECTIVE_FUNCTION(name, parameters, passed, fields)            \
    MPI_FUNCTION(name, parameters, passed)                               \
    {                                                                    \
        entry e;                                                         \
        int code = serve(&(arguments){.comm = comm, SPREAD fields}, &e); \
        if (code == HANDED_ON) {                                         \
            code = host.name passed;                                     \
            accounts_end(&e);                                            \
        }                                                                \
        return code;                                                     \
    }

COLLECTIVE_FUNCTIONS
