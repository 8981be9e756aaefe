/* The MPIs that Tutti can be built for, and where this installation keeps its files for each. */
#pragma once

#include "base/text.h"

#include <limits.h>

typedef struct {
    const char *name;           /* as in --mpi and in file names */
    const char *title;          /* as in messages */
    const char *launcher_sign;  /* a variable that only its own launcher sets; NULL: any fits */
    const char *launcher;       /* its mpirun; NULL if this build lacks the host */
    const char *const *options; /* that let the launcher run as root, and crowd the cores */
    const char *const *crowded; /* further options, for more ranks than cores */
} host;

/* Ignores letter case. NULL, and the choices, if there is none of that name. */
const host *host_named(const char *name, error_text *why);
/* The first one that the build found. */
const host *default_host(void);
/* The host whose launcher started this process. NULL without one, and under srun and its like. */
const host *launching_host(void);
/* Whether this process is a rank of any launcher. */
bool is_launched(void);

/* Whether `soname` is the main library of an MPI; *of is then its host. */
bool is_mpi_library(const char *soname, const host **of);

typedef struct {
    char text[PATH_MAX];
} file_path;

/* False if the result is too long. */
__attribute__((format(printf, 2, 3))) bool format_path(file_path *to, const char *format, ...);
/* The folder above the one that holds a program, as /usr for /usr/bin/env. */
bool prefix_of_program(const char *program, file_path *prefix);

/* PREFIX/<before><host's name><after>, found from this command's own place. */
bool find_host_file(const host *of, const char *before, const char *after, file_path *found,
                    error_text *why);
