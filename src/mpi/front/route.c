#include "mpi/front/route.h"

#include "base/environment.h"
#include "base/text.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Every MPI defines this, and neither Tutti nor a profiler does. */
#define MARK "PMPI_Get_processor_name"

static void *mpi, *core; /* handles, or NULL */
static error_text why_not;

static const char *file_of(const void *symbol)
{
    Dl_info found;
    return symbol && dladdr(symbol, &found) ? found.dli_fname : "";
}

static void *if_loaded(const char *file)
{
    return dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
}

/* Also in libraries that were loaded with RTLD_LOCAL, as Python's modules are. */
static void *find_anywhere(const char *name)
{
    void *symbol = dlsym(RTLD_DEFAULT, name);
    for (const struct link_map *l = _r_debug.r_map; l && !symbol; l = l->l_next) {
        void *const library = if_loaded(l->l_name);
        if (library) {
            symbol = dlsym(library, name);
            dlclose(library);
        }
    }
    return symbol;
}

/* A site may preload one front, and a user another. */
static bool is_in_a_front(const void *symbol)
{
    return text_matches(basename(file_of(symbol)), "libtutti-*");
}

static void *next(const char *name)
{
    void *const symbol = dlsym(RTLD_NEXT, name), *const own = mpi ? dlsym(mpi, name) : NULL;
    return !symbol || symbol == own || (core && is_in_a_front(symbol)) ? own : symbol;
}

static bool in_one_library(const void *a, const void *b)
{
    return a == b || !strcmp(file_of(a), file_of(b));
}

/* It lies beside this library's own file, wherever links to that lie. The loader's note of the
 * folder still holds after the program has changed its own. */
static void *load_own(const char *name, int mode)
{
    char folder[PATH_MAX], file[2 * PATH_MAX];
    const char *const own = file_of((const void *)&core);
    dlinfo(if_loaded(own), RTLD_DI_ORIGIN, folder);
    snprintf(file, sizeof file, "%s/%s", folder, basename(own));
    if (realpath(file, folder))
        *strrchr(folder, '/') = '\0';
    snprintf(file, sizeof file, "%s/%s", folder, name);
    return dlopen(file, mode | RTLD_LOCAL);
}

/* For an MPI with the core's ABI and another soname. The core does not name it, so its symbols must
 * be global. */
static bool adopt_twin(const void *mark)
{
    void *const twin = strcmp(HOST_SONAME, "libmpich.so.12") ? NULL : if_loaded("libmpi.so.12");
    return twin && dlsym(twin, MARK) == mark &&
           dlopen(file_of(mark), RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL) &&
           load_own("tutti/libtutti-stand-in-mpich.so", RTLD_LAZY);
}

void route_open(void)
{
    const void *mark = find_anywhere(MARK);
    if (!mark) /* stubs for serial runs have no PMPI_ names */
        mark = find_anywhere("MPI_Comm_rank");
    void *const own_mpi = if_loaded(HOST_SONAME);
    /* There is none if the linker dropped it, because Tutti defines all that the program calls. */
    mpi = mark ? if_loaded(file_of(mark)) : NULL;
    const void *const own_mark = own_mpi ? dlsym(own_mpi, MARK) : NULL;
    const bool is_twin = mark && !own_mark && adopt_twin(mark);
    if (mark && own_mark != mark && !is_twin) {
        set_error(&why_not, "the program uses %.300s, but this Tutti is built for " HOST_SONAME,
                  file_of(mark));
    } else if (!(core =
                     load_own(CORE_FILE, is_twin ? RTLD_NOW : RTLD_LAZY))) { /* it may be older */
        set_error(&why_not, "%s", dlerror());
    } else {
        void (*find_functions)(void *(*)(const char *));
        const void *const symbol = dlsym(core, "tutti_find_functions");
        memcpy(&find_functions, &symbol, sizeof symbol);
        mpi = mpi ? mpi : core;
        find_functions(next);
    }
}

/* A profiler that was loaded after Tutti still gets the call first. It calls back as PMPI_. */
void *route_of(const char *name)
{
    void *const onward = next(name);
    if (!core || !onward)
        return onward;
    char inner[128];
    const bool is_outer = *name != 'P';
    snprintf(inner, sizeof inner, "P%s", name);
    if (is_outer && !in_one_library(onward, next(inner)))
        return onward;
    snprintf(inner, sizeof inner, "tutti_%s", name + !is_outer);
    return dlsym(core, inner);
}

void route_explain(void)
{
    if (!core && speaks_for_job() && !is_in_a_front(next("PMPI_Init")) &&
        !text_matches(getenv("TUTTI_DISABLE"), SWITCHED_ON))
        log_line("%s. Running without Tutti", why_not.text);
}
