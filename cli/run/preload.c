#include "run/preload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_same_file(const path *a, const path *b)
{
    path real_a, real_b;
    return realpath(a->text, real_a.text) && realpath(b->text, real_b.text) &&
           !strcmp(real_a.text, real_b.text);
}

/* The loader keeps one library of each soname, the first that is asked for, and Tutti asks early.
 * So a program's MPI from another prefix is preloaded too. A script may yet change
 * LD_LIBRARY_PATH, though, so what its program would get by default proves nothing. */
static bool needs_own_mpi(const finding *program, const linkage *tutti)
{
    const char *mpi = program->linkage.mpi.text;
    const bool by_default = !strncmp(mpi, "/lib", 4) || !strncmp(mpi, "/usr/lib", 8);
    return *mpi && !(program->sign == SIGN_NAMED && by_default) &&
           !is_same_file(&program->linkage.mpi, &tutti->mpi);
}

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
static bool preload(const path *library, bool in_front)
{
    const char *name = library->text, *others = getenv("LD_PRELOAD");
    if (strchr(name, ' ')) {
        path folder;
        name = basename(name);
        format_path(&folder, "%.*s", (int)(name - library->text), library->text);
        if (!set_list("LD_LIBRARY_PATH", folder.text, getenv("LD_LIBRARY_PATH")))
            return false;
    }
    return in_front ? set_list("LD_PRELOAD", name, others) : set_list("LD_PRELOAD", others, name);
}

bool preload_tutti(const host *chosen, const finding *program, refusal *why)
{
    const linkage *loads = &program->linkage;
    path library;
    linkage tutti;
    if (!find_host_file(chosen, "lib/libtutti-", ".so", &library, why))
        return false;
    if (strchr(library.text, ':'))
        return refuse(why, "%.300s cannot be preloaded, since its path has a colon", library.text);
    if (!probe_linkage(library.text, &tutti))
        return refuse(why, "%.300s is not a library for this machine", library.text);
    if (*loads->soname && *tutti.soname && strcmp(loads->soname, tutti.soname) != 0)
        return refuse(why,
                      "%.150s uses %.150s, but Tutti is built for %.50s; build it with that MPI's "
                      "wrapper: make MPICC=PATH",
                      program->user.text, *loads->mpi.text ? loads->mpi.text : loads->soname,
                      tutti.soname);
    const bool own_mpi = needs_own_mpi(program, &tutti);
    if (*tutti.missing && !(own_mpi && !strcmp(tutti.missing, tutti.soname)))
        return refuse(why, "%.300s needs %.100s, which is missing", library.text, tutti.missing);

    const path *sanitizer = *loads->sanitizer.text ? &loads->sanitizer : &tutti.sanitizer;
    if (preload(&library, true) && (!*sanitizer->text || preload(sanitizer, true)) &&
        (!own_mpi || preload(&loads->mpi, false)))
        return true;
    return refuse(why, "out of memory");
}
