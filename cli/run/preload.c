#include "run/preload.h"

#include "base/environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Joins two lists, either of which may be empty or NULL, into a variable. */
static bool set_list(const char *variable, const char *front, const char *back)
{
    char *both;
    const bool has_front = front && *front, has_back = back && *back;
    if (asprintf(&both, "%s%s%s", has_front ? front : "", has_front && has_back ? ":" : "",
                 has_back ? back : "") < 0)
        return false;
    const bool done = setenv(variable, both, 1) == 0;
    free(both);
    return done;
}

/* LD_PRELOAD cannot hold a space. Such a library goes by its name, and its folder is searched. */
static bool preload(const file_path *library)
{
    const char *name = library->text;
    if (strchr(name, ' ')) {
        file_path folder;
        name = basename(name);
        format_path(&folder, "%.*s", (int)(name - library->text), library->text);
        if (!set_list("LD_LIBRARY_PATH", folder.text, getenv("LD_LIBRARY_PATH")))
            return false;
    }
    return set_list("LD_PRELOAD", name, getenv("LD_PRELOAD"));
}

static bool wants_zero_copy(void)
{
    return text_matches(getenv("TUTTI_ZERO_COPY"), SWITCHED_ON) &&
           !text_matches(getenv("TUTTI_DISABLE"), SWITCHED_ON);
}

/* It lies beside the core, and goes before any allocator that the user preloads. */
static bool preload_allocator(const file_path *core, error_text *why)
{
    file_path library;
    format_path(&library, "%.*slibtutti-allocator.so", (int)(basename(core->text) - core->text),
                core->text);
    if (!is_dynamic(library.text))
        return set_error(why, "%.300s is missing", library.text);
    return preload(&library) || set_error(why, "out of memory");
}

/* A build for Debian's MPICH has a stand-in for its library, and so also serves this soname. */
static bool has_stand_in(const host *of, const char *soname, file_path *stand_in)
{
    return !strcmp(soname, "libmpi.so.12") &&
           find_host_file(of, "lib/tutti/libtutti-stand-in-", ".so", stand_in, &(error_text){0});
}

bool preload_launchers_mpi(const host *chosen)
{
    finding launcher;
    file_path library, stand_in;
    ask_launcher(chosen, &launcher);
    if (!has_stand_in(chosen, launcher.linkage.soname, &stand_in) ||
        !find_host_file(chosen, "lib/libtutti-", ".so", &library, &(error_text){0}))
        return true;
    return preload(&stand_in) && preload(&launcher.linkage.mpi) && preload(&library);
}

bool preload_tutti(const host *chosen, const finding *program, error_text *why)
{
    const linkage *loads = &program->linkage;
    file_path library, core;
    linkage tutti;
    if (!find_host_file(chosen, "lib/libtutti-", ".so", &library, why))
        return false;
    if (strchr(library.text, ':'))
        return set_error(why, "%.300s cannot be preloaded, since its path has a colon",
                         library.text);
    if (!is_dynamic(library.text))
        return set_error(why, "%.300s is not a library for this machine", library.text);
    if (!find_host_file(chosen, "lib/tutti/libtutti-core-", ".so", &core, why))
        return false;
    if (!probe_linkage(core.text, &tutti))
        return set_error(why, "%.300s is not a library for this machine", core.text);
    if (*loads->soname && *tutti.soname && strcmp(loads->soname, tutti.soname) != 0 &&
        !has_stand_in(chosen, loads->soname, &(file_path){""}))
        return set_error(
            why,
            "%.150s uses %.150s, but Tutti is built for %.50s; build it with that MPI's "
            "wrapper: make MPICC=PATH",
            program->user.text, *loads->mpi.text ? loads->mpi.text : loads->soname, tutti.soname);
    /* The core gets the MPI that the program has loaded by then, from whichever prefix. */
    if (*tutti.missing && strcmp(tutti.missing, tutti.soname) != 0)
        return set_error(why, "%.300s needs %.100s, which is missing", core.text, tutti.missing);

    if (wants_zero_copy() && !preload_allocator(&core, why))
        return false;
    const file_path *sanitizer = *loads->sanitizer.text ? &loads->sanitizer : &tutti.sanitizer;
    return (preload(&library) && (!*sanitizer->text || preload(sanitizer))) ||
           set_error(why, "out of memory");
}
