#include "hosts.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#ifndef MPIRUN_openmpi
#define MPIRUN_openmpi NULL
#endif
#ifndef MPIRUN_mpich
#define MPIRUN_mpich NULL
#endif
#ifndef MPIRUN_abi
#define MPIRUN_abi NULL
#endif

#define WORDS(...) ((const char *const[]){__VA_ARGS__})

enum { OPENMPI, MPICH, STANDARD };

static const host hosts[] = {
    [OPENMPI] = {"openmpi", "Open MPI", "OMPI_COMM_WORLD_SIZE", MPIRUN_openmpi,
                 WORDS("--allow-run-as-root", "--oversubscribe", NULL),
                 WORDS("--bind-to", "none", "--mca", "mpi_yield_when_idle", "1", NULL)},
    [MPICH] = {"mpich", "MPICH", "MPI_LOCALNRANKS", MPIRUN_mpich, WORDS(NULL), WORDS(NULL)},
    [STANDARD] = {"abi", "the standard MPI ABI", NULL, MPIRUN_abi, WORDS(NULL), WORDS(NULL)},
};

const host *host_named(const char *name, error_text *why)
{
    set_error(why, "--mpi: '%.100s' is not one of", name);
    for (size_t i = 0; i < LENGTH(hosts); i++) {
        if (!strcasecmp(name, hosts[i].name))
            return &hosts[i];
        append_error(why, "%s %s", i ? "," : "", hosts[i].name);
    }
    return NULL;
}

const host *default_host(void)
{
    return host_named(DEFAULT_HOST, &(error_text){0});
}

const host *launching_host(void)
{
    for (size_t i = 0; i < LENGTH(hosts); i++)
        if (hosts[i].launcher_sign && getenv(hosts[i].launcher_sign))
            return &hosts[i];
    return NULL;
}

bool is_launched(void)
{
    return launching_host() || getenv("PMI_RANK") || getenv("PMIX_RANK");
}

bool is_mpi_library(const char *soname, const host **of)
{
    static const struct {
        const char *pattern;
        const host *host;
    } libraries[] = {
        {"libmpi_abi.so*", &hosts[STANDARD]}, {"libmpich.so*", &hosts[MPICH]},
        {"libmpi.so.12", &hosts[MPICH]},      {"libmpi_cray.so*", &hosts[MPICH]},
        {"libmpi_gnu*.so.12", &hosts[MPICH]}, {"libmpi_intel.so*", &hosts[MPICH]},
        {"libmpi.so*", &hosts[OPENMPI]},
    };
    for (size_t i = 0; i < LENGTH(libraries); i++)
        if (!fnmatch(libraries[i].pattern, soname, 0)) {
            *of = libraries[i].host;
            return true;
        }
    return false;
}

bool format_path(file_path *to, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(to->text, sizeof to->text, format, arguments);
    va_end(arguments);
    return length >= 0 && (size_t)length < sizeof to->text;
}

bool prefix_of_program(const char *program, file_path *prefix)
{
    if (!realpath(program, prefix->text))
        return false;
    for (int level = 0; level < 2; level++) {
        char *slash = strrchr(prefix->text, '/');
        if (slash)
            *slash = '\0';
    }
    return true;
}

bool find_host_file(const host *of, const char *before, const char *after, file_path *found,
                    error_text *why)
{
    file_path prefix;
    if (!prefix_of_program("/proc/self/exe", &prefix) ||
        !format_path(found, "%s/%s%s%s", prefix.text, before, of->name, after))
        return set_error(why, "cannot find where Tutti is installed: is /proc mounted?");
    if (access(found->text, R_OK) != 0)
        return set_error(why, "Tutti is not built for %s: %.300s is missing (see make MPICC=PATH)",
                         of->title, found->text);
    return true;
}
