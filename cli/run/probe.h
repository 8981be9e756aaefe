/* Asks the dynamic loader, or Python, what a program would load, without running the program. */
#pragma once

#include "hosts.h"

/* What a program or library loads, directly or not. An empty text means that there is none. */
typedef struct {
    char soname[NAME_MAX + 1]; /* of its MPI */
    const host *host;          /* NULL for an ABI that Tutti does not know */
    file_path mpi;             /* empty also where the loader cannot find that MPI */
    file_path sanitizer;       /* AddressSanitizer's runtime, which must be loaded first */
    char missing[NAME_MAX + 1];
} linkage;

bool is_dynamic(const char *file);
/* False if `file` is not a dynamically linked ELF file of this machine. */
bool probe_linkage(const char *file, linkage *found);

/* The extension module that `import mpi4py.MPI` would load. */
bool probe_mpi4py(const char *python, file_path *module);
