/* The host's own versions of the functions that Tutti defines. Others are called as PMPI_. */
#pragma once

#include "host/signatures.h"

#define FUNCTION_FIELD(name, parameters, ...) int(*name) parameters;
#define COLLECTIVE_FUNCTION FUNCTION_FIELD
typedef struct {
    COLLECTIVE_FUNCTIONS
    FOR_CONSTRUCTORS(FUNCTION_FIELD)
    FOR_OTHER_FUNCTIONS(FUNCTION_FIELD)
} mpi_functions;
#undef COLLECTIVE_FUNCTION

extern mpi_functions host;
/* Those of a profiler that is loaded after Tutti, where it has them. It calls back as PMPI_. */
extern mpi_functions profiler;

/* Fills both. Another library's constructor may start MPI before Tutti's has called this. */
void find_functions(void);
