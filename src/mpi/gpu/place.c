#include "mpi/gpu/place.h"

#include "mpi/host/libraries.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <unistd.h>

gpu_facts gpus;

static const gpu_driver *const drivers[] = {&cuda_driver, &rocm_driver, &level_zero_driver};
static atomic_uint loaded; /* a bit for each */

uintptr_t program_start, stack_end;

__attribute__((constructor)) static void find_ordinary_memory(void)
{
    program_start = getauxval(AT_PHDR);
    stack_end = getauxval(AT_RANDOM);
}

bool is_below_break(uintptr_t address)
{
    return address < (uintptr_t)sbrk(0);
}

/* A runtime loads its driver at its first call, which may come at any time. Once found, a driver
 * stays loaded. */
static void look_for_drivers(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static atomic_ullong loads_seen;
    const unsigned long long loads = library_loads();
    if (loads == loads_seen)
        return;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < LENGTH(drivers); i++) {
        void *const library =
            loaded >> i & 1 ? NULL : dlopen(drivers[i]->library, RTLD_LAZY | RTLD_NOLOAD);
        if (library && drivers[i]->load(library))
            loaded |= 1U << i;
    }
    loads_seen = loads;
    pthread_mutex_unlock(&lock);
}

static bool any_owns(const void *address, gpu_place *place)
{
    if (gpus.may_be_used & ~loaded)
        look_for_drivers();
    const unsigned found = loaded;
    if (found == gpus.may_be_used && __builtin_popcount(found) == 1)
        gpu_owns = drivers[__builtin_ctz(found)]->owns;
    for (unsigned rest = found; rest; rest &= rest - 1)
        if (drivers[__builtin_ctz(rest)]->owns(address, place))
            return true;
    return false;
}

bool (*_Atomic gpu_owns)(const void *address, gpu_place *place) = any_owns;
