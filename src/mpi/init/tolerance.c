#include "mpi/init/tolerance.h"

#include "base/environment.h"
#include "mpi/host/open_mpi_variables.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef OPEN_MPI

bool job_tolerates_faults(void)
{
    const bool *const enabled = mca_value("mpi_ft_enable");
    return enabled && *enabled;
}

#else

/* Whether a piece of a process's file in /proc matches. `piece` is then that piece. */
static bool find_piece(pid_t process, const char *file, int end, const char *pattern, char **piece)
{
    char name[64];
    snprintf(name, sizeof name, "/proc/%d/%s", (int)process, file);
    FILE *const stream = fopen(name, "re");
    if (!stream)
        return false;
    bool found = false;
    for (size_t room = 0; !found && getdelim(piece, &room, end, stream) > 0;)
        found = text_matches(*piece, pattern);
    fclose(stream);
    return found;
}

/* Hydra does not tell its ranks. But it is an ancestor of those on its own node. */
static bool launcher_spares_survivors(void)
{
    bool found = false;
    for (pid_t process = getppid(); process > 0 && !found;) {
        char *word = NULL, *parent = NULL;
        found = find_piece(process, "cmdline", '\0', "?(-)-disable-auto-cleanup", &word);
        process = find_piece(process, "status", '\n', "PPid:*", &parent)
                      ? (pid_t)strtol(parent + strlen("PPid:"), NULL, 10)
                      : 0;
        free(word);
        free(parent);
    }
    return found;
}

bool job_tolerates_faults(void)
{
    static const char *const switches[] = {"MPIR_CVAR_ENABLE_FT", "MPIR_PARAM_ENABLE_FT",
                                           "MPICH_ENABLE_FT", "I_MPI_FAULT_CONTINUE"};
    for (size_t i = 0; i < LENGTH(switches); i++)
        if (text_matches(getenv(switches[i]), SWITCHED_ON))
            return true;
    return launcher_spares_survivors();
}

#endif
