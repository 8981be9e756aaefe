/* The host's own versions of the functions that Tutti defines. Others are called as PMPI_. */
#pragma once

#include "mpi/host/signatures.h"

#define FUNCTION_FIELD(name, parameters, ...) int(*name) parameters;
#define COLLECTIVE_FUNCTION FUNCTION_FIELD
typedef struct {
    COLLECTIVE_FUNCTIONS
    FOR_CONSTRUCTORS(FUNCTION_FIELD)
    FOR_OTHER_FUNCTIONS(FUNCTION_FIELD)
} mpi_functions;
#undef COLLECTIVE_FUNCTION

extern mpi_functions host;

#define EXPORTED __attribute__((visibility("default")))

/* The front calls this first, with its way to find what lies behind it. */
EXPORTED void tutti_find_functions(void *(*find)(const char *name));
