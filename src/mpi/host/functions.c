#include "mpi/host/functions.h"

#include <string.h>

mpi_functions host;

/* ISO C has no cast from dlsym's result to a function. */
static void set(void *field, const void *function)
{
    memcpy(field, &function, sizeof function);
}

#define FIND(name, ...) set((void *)&host.name, find("P" #name));
#define COLLECTIVE_FUNCTION(name, ...) FIND(name, __VA_ARGS__)

void tutti_find_functions(void *(*find)(const char *name))
{
    COLLECTIVE_FUNCTIONS
    FOR_CONSTRUCTORS(FIND)
    FOR_OTHER_FUNCTIONS(FIND)
}
