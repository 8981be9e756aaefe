/* Each function is exported under both of its names, since Fortran bindings call the PMPI_ one. */
#pragma once

#include "host/functions.h"

#define EXPORTED __attribute__((visibility("default")))

/* Defines the MPI_ name, and begins the definition of the PMPI_ one. A profiler that was loaded
 * after Tutti still gets the call first. */
#define MPI_FUNCTION(name, parameters, passed)                              \
    static int tutti_##name parameters;                                     \
    EXPORTED int name parameters                                            \
    {                                                                       \
        return profiler.name ? profiler.name passed : tutti_##name passed;  \
    }                                                                       \
    EXPORTED int P##name parameters __attribute__((alias("tutti_" #name))); \
    static int tutti_##name parameters
