/* Unwinding takes microseconds. So it is done once for each site, and a call through a binding then
 * looks at the one word of the stack where the program's address lay. */
#include "mpi/watch/sites.h"

#include "base/environment.h"
#include "mpi/host/job.h"

#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

#define BINDINGS "@(lib@(tutti-*|?(f|p)mpi?(ch)?(_*|fort*|cxx|f90|f77)).so*|mca_*.so)"
/* A binding's frames may differ in size from call to call, but so near, the stack has not ended. */
enum { FARTHEST = 2048 };

_Atomic(site *) sites[1 << SITE_BITS];

typedef struct {
    uintptr_t address, offset;
    const char *binary;
} location;

static int locate(struct dl_phdr_info *binary, size_t size, void *sought)
{
    (void)size;
    location *const l = sought;
    for (const ElfW(Phdr) *p = binary->dlpi_phdr; p < binary->dlpi_phdr + binary->dlpi_phnum; p++)
        if (p->p_type == PT_LOAD && l->address - binary->dlpi_addr - p->p_vaddr < p->p_memsz) {
            l->binary = *binary->dlpi_name ? binary->dlpi_name : "/proc/self/exe";
            l->offset = l->address - binary->dlpi_addr;
            return 1;
        }
    return 0;
}

static site *learn(const void *returns_to)
{
    site *s = site_if_known(returns_to);
    if (s)
        return s;
    location l = {(uintptr_t)returns_to - 1, .binary = "?"};
    dl_iterate_phdr(locate, &l);
    char *const whole = realpath(l.binary, NULL);
    const size_t bytes = strlen(whole ? whole : l.binary) + 1;
    _Atomic(site *) *const list = &sites[hash_bits((uintptr_t)returns_to, SITE_BITS)];
    s = job_allocate(1, sizeof *s + bytes);
    s->returns_to = returns_to;
    s->offset = l.offset;
    s->is_in_binding = text_matches(basename(l.binary), BINDINGS);
    memcpy(s->binary, whole ? whole : l.binary, bytes);
    free(whole);
    /* Two threads may both add a site, which does no harm. */
    for (s->next = *list; !atomic_compare_exchange_weak(list, &s->next, s);)
        ;
    return s;
}

typedef struct {
    const void *first; /* frames up to this address are Tutti's; NULL once it has been passed */
    const site *found;
    uintptr_t stack; /* where the program's stack ended when it called */
} search;

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *searching)
{
    search *const s = searching;
    const void *const returns_to = (const void *)_Unwind_GetIP(frame);
    if (s->first && returns_to != s->first)
        return _URC_NO_REASON;
    s->first = NULL;
    if (!returns_to)
        return _URC_END_OF_STACK;
    s->found = learn(returns_to);
    s->stack = _Unwind_GetCFA(frame);
    return s->found->is_in_binding ? _URC_NO_REASON : _URC_END_OF_STACK;
}

const site *site_search(const void *returns_to, uintptr_t frame)
{
    site *const nearest = learn(returns_to);
    if (!nearest->is_in_binding)
        return nearest;
    search s = {returns_to, nearest, 0};
    _Unwind_Backtrace(visit_frame, &s);
    size_t distance = s.stack - frame - sizeof(void *);
    if (distance > FARTHEST || distance % sizeof(void *))
        distance = 0;
    while (distance && word_at(frame, distance) != s.found->returns_to)
        distance -= sizeof(void *);
    nearest->distance = distance;
    return s.found;
}
