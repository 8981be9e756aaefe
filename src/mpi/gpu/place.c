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

/* Linux keeps at least twice as much below the first thread's stack free of mappings. */
#define STACK_BYTES (64 * MiB)

/* Mappings lie much further from the program, and are then spared the question of the heap's end.
 */
#define MOST_HEAP (MiB * MiB)

static uintptr_t program_start, stack_end;

__attribute__((constructor)) static void find_ordinary_memory(void)
{
    program_start = getauxval(AT_PHDR);
    stack_end = getauxval(AT_RANDOM);
}

/* The first thread's stack, and the program's variables with the heap that follows them. */
static bool is_surely_ordinary(uintptr_t address)
{
    return stack_end - address < STACK_BYTES || address < PAGE_BYTES ||
           (address - program_start < MOST_HEAP && address < (uintptr_t)sbrk(0));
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

bool gpu_ask_for_place(const void *address, gpu_place *place)
{
    if (is_surely_ordinary((uintptr_t)address))
        return false;
    if (gpus.may_be_used & ~loaded)
        look_for_drivers();
    for (unsigned rest = loaded; rest; rest &= rest - 1) {
        const gpu_driver *const driver = drivers[__builtin_ctz(rest)];
        if (driver->owns(address, place))
            return (place->driver = driver);
    }
    return false;
}
