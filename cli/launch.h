/* Starts one of the command's MPI programs, PREFIX/libexec/tutti/NAME-HOST. */
#pragma once

#include "hosts.h"

enum { MOST_RANKS = 1 << 20 };

typedef struct {
    const host *host; /* NULL: the launcher's, or else the default */
    int ranks;        /* 0: one for each core, and at least two */
} launch_preferences;

/* Under mpirun or srun this process becomes one rank; otherwise it becomes the host's mpirun.
 * `first_argument` may be NULL. Returns only on failure. */
void launch(const char *name, launch_preferences preferences, const char *first_argument,
            char *const *arguments, error_text *why);
