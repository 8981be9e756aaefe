#include "mpi/host/libraries.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fnmatch.h>
#include <link.h>
#include <string.h>

static bool is_named(const char *path, const char *pattern)
{
    return !fnmatch(pattern, basename(path), FNM_EXTMATCH);
}

static int matches(struct dl_phdr_info *library, size_t size, void *pattern)
{
    (void)size;
    return is_named(library->dlpi_name, pattern);
}

bool library_is_loaded(const char *pattern)
{
    return dl_iterate_phdr(matches, (void *)pattern);
}

static int read_loads(struct dl_phdr_info *library, size_t size, void *loads)
{
    (void)size;
    *(unsigned long long *)loads = library->dlpi_adds;
    return 1;
}

unsigned long long library_loads(void)
{
    unsigned long long loads = 0;
    dl_iterate_phdr(read_loads, &loads);
    return loads;
}

bool library_is_calling(const char *pattern)
{
    enum { NEAREST = 10 };
    void *callers[NEAREST];
    Dl_info found;
    for (int i = backtrace(callers, NEAREST); i-- > 0;)
        if (dladdr(callers[i], &found) && is_named(found.dli_fname, pattern))
            return true;
    return false;
}

bool library_function(const char *name, void *pointer)
{
    return library_function_in(RTLD_NEXT, name, pointer);
}

/* ISO C has no cast from dlsym's result to a function. */
bool library_function_in(void *library, const char *name, void *pointer)
{
    const void *const symbol = dlsym(library, name);
    memcpy(pointer, &symbol, sizeof symbol);
    return symbol;
}
