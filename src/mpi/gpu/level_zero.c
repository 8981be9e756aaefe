/* Level Zero's loader, as ze_api.h declares it. Each function returns 0 if it succeeds.
 *
 * The specification ties a buffer to the context that has made it, which is the program's. But
 * Intel's driver keeps one table of buffers for all its contexts, so Tutti's own will do. */
#include "mpi/gpu/driver.h"
#include "mpi/host/libraries.h"

#include <pthread.h>
#include <stdatomic.h>

enum { CONTEXT_DESCRIPTOR = 0xd, QUEUE_DESCRIPTOR = 0xe, ALLOCATION_PROPERTIES = 0x17 };
enum { MEMORY_TYPE_DEVICE = 2, MEMORY_TYPE_SHARED = 3, QUEUE_MODE_SYNCHRONOUS = 1 };
enum { MOST_DRIVERS = 8, MOST_DEVICES = 128 };

typedef struct {
    int structure;
    const void *next;
    uint32_t flags;
} context_descriptor;

typedef struct {
    int structure;
    const void *next;
    uint32_t ordinal, index, flags;
    int mode, priority;
} queue_descriptor;

typedef struct {
    int structure;
    void *next;
    int type;
    uint64_t id, page_bytes;
} allocation_properties;

static struct {
    int (*drivers)(uint32_t *count, void **drivers);
    int (*make_context)(void *driver, const context_descriptor *, void **context);
    int (*properties)(void *context, const void *address, allocation_properties *, void **device);
    int (*make_list)(void *context, void *device, const queue_descriptor *, void **list);
    int (*copy)(void *list, void *to, const void *from, size_t bytes, void *signal,
                uint32_t wait_count, void **waits);
} ze;

/* It guards the lists, of which no two threads may use one at once, and the making of contexts. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *contexts[MOST_DRIVERS];
static atomic_size_t context_count; /* publishes them */

/* A command list for each device that has had a buffer. A place's `device` is an index here. */
static struct {
    void *device, *list;
} lists[MOST_DEVICES];

static bool load(void *library)
{
    return library_function_in(library, "zeDriverGet", (void *)&ze.drivers) &&
           library_function_in(library, "zeContextCreate", (void *)&ze.make_context) &&
           library_function_in(library, "zeMemGetAllocProperties", (void *)&ze.properties) &&
           library_function_in(library, "zeCommandListCreateImmediate", (void *)&ze.make_list) &&
           library_function_in(library, "zeCommandListAppendMemoryCopy", (void *)&ze.copy);
}

/* The loader lists no driver until somebody has started it. */
static void make_contexts(void)
{
    void *drivers[MOST_DRIVERS];
    uint32_t count = MOST_DRIVERS;
    if (ze.drivers(&count, drivers))
        return;
    pthread_mutex_lock(&lock);
    size_t made = 0;
    for (size_t i = 0; !context_count && i < smaller(count, MOST_DRIVERS); i++)
        made += !ze.make_context(drivers[i], &(context_descriptor){.structure = CONTEXT_DESCRIPTOR},
                                 &contexts[made]);
    context_count += made;
    pthread_mutex_unlock(&lock);
}

/* MOST_DEVICES if there are too many. */
static int index_of(void *device)
{
    int i = 0;
    pthread_mutex_lock(&lock);
    while (i < MOST_DEVICES && lists[i].device && lists[i].device != device)
        i++;
    if (i < MOST_DEVICES)
        lists[i].device = device;
    pthread_mutex_unlock(&lock);
    return i;
}

/* Shared memory counts as its device's, since the processor's touch would move its pages. */
static bool owns(const void *address, gpu_place *place)
{
    if (!context_count)
        make_contexts();
    for (size_t i = 0; i < context_count; i++) {
        allocation_properties found = {.structure = ALLOCATION_PROPERTIES};
        void *device = NULL;
        if (!ze.properties(contexts[i], address, &found, &device) && device &&
            (found.type == MEMORY_TYPE_DEVICE || found.type == MEMORY_TYPE_SHARED)) {
            *place = (gpu_place){&level_zero_driver, contexts[i], index_of(device)};
            return true;
        }
    }
    return false;
}

/* A copy on a synchronous list has ended when it returns. */
static bool copy(const gpu_place *place, void *to, const void *from, size_t bytes)
{
    if (place->device == MOST_DEVICES)
        return false;
    const queue_descriptor queue = {QUEUE_DESCRIPTOR, .mode = QUEUE_MODE_SYNCHRONOUS};
    void **const list = &lists[place->device].list;
    pthread_mutex_lock(&lock);
    const bool works =
        (*list || !ze.make_list(place->context, lists[place->device].device, &queue, list)) &&
        !ze.copy(*list, to, from, bytes, NULL, 0, NULL);
    pthread_mutex_unlock(&lock);
    return works;
}

const gpu_driver level_zero_driver = {"libze_loader.so.1", load, owns, .copy = copy};
