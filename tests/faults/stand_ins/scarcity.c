/* Preloaded into a rank, fails allocations that Tutti's own code asks for.
 *
 * A site is the place of such a call in Tutti's library, and a visit is one call from there.
 * SCARCITY="SITE VISIT" fails that visit. SCARCITY="SITE VISIT on" fails every allocation from then
 * on. With SCARCITY empty, the first visits to each site are listed. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <search.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <unistd.h>

enum { MOST_SITES = 1000, LISTED_VISITS = 8 };

static uintptr_t base, end, failing_site, failing_visit;
static bool is_asked, stays_scarce, is_scarce;

static int find_tutti(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; strstr(library->dlpi_name, "libtutti-core-") && i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *const segment = &library->dlpi_phdr[i];
        base = library->dlpi_addr;
        if (segment->p_flags & PF_X && segment->p_type == PT_LOAD)
            end = base + segment->p_vaddr + segment->p_memsz;
    }
    return 0;
}

__attribute__((constructor)) static void start(void)
{
    char *preference = getenv("SCARCITY");
    if (!preference)
        return;
    failing_site = strtoul(preference, &preference, 16);
    failing_visit = strtoul(preference, &preference, 10);
    stays_scarce = *preference;
    is_asked = true;
}

static bool fails(const void *caller)
{
    static struct {
        uintptr_t site, visits;
    } sites[MOST_SITES];
    if (is_asked && !end) /* the core is loaded in MPI_Init */
        dl_iterate_phdr(find_tutti, NULL);
    if ((uintptr_t)caller < base || (uintptr_t)caller >= end)
        return false;
    const uintptr_t site = (uintptr_t)caller - base;
    size_t i = 0;
    while (sites[i].site && sites[i].site != site)
        i++;
    sites[i].site = site;
    const uintptr_t visit = ++sites[i].visits;
    const bool chosen = site == failing_site && visit == failing_visit;
    if (chosen || (!failing_site && visit <= LISTED_VISITS))
        dprintf(STDOUT_FILENO, "scarcity: %zx %zu\n", site, visit);
    is_scarce |= chosen && stays_scarce;
    if (chosen || is_scarce)
        errno = ENOMEM;
    return chosen || is_scarce;
}

#define FALLIBLE(result, name, parameters, passed, failure)                \
    __attribute__((visibility("default"))) result name parameters          \
    {                                                                      \
        static __typeof__(name) *real;                                     \
        if (!real)                                                         \
            real = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);            \
        return fails(__builtin_return_address(0)) ? failure : real passed; \
    }

FALLIBLE(void *, malloc, (size_t size), (size), NULL)
FALLIBLE(void *, calloc, (size_t nmemb, size_t size), (nmemb, size), NULL)
FALLIBLE(void *, realloc, (void *ptr, size_t size), (ptr, size), NULL)
FALLIBLE(void *, reallocarray, (void *ptr, size_t nmemb, size_t size), (ptr, nmemb, size), NULL)
FALLIBLE(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size), NULL)
FALLIBLE(void *, tsearch, (const void *key, void **rootp, __compar_fn_t compar),
         (key, rootp, compar), NULL)
FALLIBLE(int, shmget, (key_t key, size_t size, int shmflg), (key, size, shmflg), -1)
FALLIBLE(void *, shmat, (int shmid, const void *shmaddr, int shmflg), (shmid, shmaddr, shmflg),
         (void *)-1)
