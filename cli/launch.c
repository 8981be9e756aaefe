#include "launch.h"

#include "base/quota.h"
#include "run/preload.h"

#include <errno.h>
#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The cores that this process may keep busy; hardware threads do not count. */
static int count_cores(void)
{
    hwloc_topology_t machine;
    if (hwloc_topology_init(&machine) != 0)
        return 1;
    hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
    int cores = 1;
    if (allowed && hwloc_topology_load(machine) == 0 &&
        hwloc_get_cpubind(machine, allowed, HWLOC_CPUBIND_PROCESS) == 0 &&
        hwloc_topology_restrict(machine, allowed, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS) == 0)
        cores = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_CORE);
    hwloc_bitmap_free(allowed);
    hwloc_topology_destroy(machine);
    const cpu_quotas quotas = quotas_read("");
    for (size_t i = 0; i < quotas.count; i++)
        cores = (int)smaller((size_t)cores, quotas.of[i].millicores / 1000);
    return cores;
}

static size_t count_words(const char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    return count;
}

static const char **append(const char **end, const char *const *words)
{
    while (*words)
        *end++ = *words++;
    return end;
}

static const host *choose_host(launch_preferences preferences, error_text *why)
{
    const host *launcher = launching_host();
    if (is_launched() && preferences.ranks)
        set_error(why,
                  "--ranks has no effect under mpirun or srun; give the number to the launcher");
    else if (launcher && preferences.host && launcher != preferences.host &&
             preferences.host->launcher_sign)
        set_error(why, "--mpi says %s, but the launcher belongs to %s", preferences.host->title,
                  launcher->title);
    else
        return preferences.host ? preferences.host : launcher ? launcher : default_host();
    return NULL;
}

void launch(const char *name, launch_preferences preferences, const char *first_argument,
            char *const *arguments, error_text *why)
{
    const host *chosen = choose_host(preferences, why);
    file_path stem, program;
    format_path(&stem, "libexec/tutti/%s-", name);
    if (!chosen || !find_host_file(chosen, stem.text, "", &program, why))
        return;
    const char *const *given = (const char *const *)arguments;
    const char *const own[] = {program.text, first_argument, NULL};
    char ranks[16];
    const char *const launcher[] = {chosen->launcher ? chosen->launcher : "mpirun", "-n", ranks,
                                    NULL};
    const char **command =
        calloc(LENGTH(launcher) + count_words(chosen->options) + count_words(chosen->crowded) +
                   LENGTH(own) + count_words(given),
               sizeof *command);
    if (!command || (is_launched() && !preload_launchers_mpi(chosen))) {
        set_error(why, "out of memory");
        free(command);
        return;
    }

    const char **end = command;
    if (!is_launched()) {
        const int cores = count_cores();
        const int count = preferences.ranks ? preferences.ranks : cores > 2 ? cores : 2;
        snprintf(ranks, sizeof ranks, "%d", count);
        end = append(append(end, launcher), chosen->options);
        if (count > cores)
            end = append(end, chosen->crowded);
    }
    append(append(end, own), given);
    execvp(command[0], (char *const *)command);
    set_error(why, "cannot run %.300s: %s", command[0], strerror(errno));
    free(command);
}
