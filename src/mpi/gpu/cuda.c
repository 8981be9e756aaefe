/* CUDA's driver API, as cuda.h declares it. Each function returns 0 if it succeeds. */
#include "mpi/gpu/driver.h"
#include "mpi/host/libraries.h"

enum { ATTRIBUTE_CONTEXT = 1, ATTRIBUTE_MEMORY_TYPE = 2, ATTRIBUTE_DEVICE_ORDINAL = 9 };
enum { MEMORY_TYPE_DEVICE = 2, REGISTER_PORTABLE = 1 };

/* It needs no making, so it survives a reset of the device. It waits for the legacy stream, as the
 * hosts' own do, but not for kernels on the program's other streams. */
#define STREAM_PER_THREAD ((void *)2)

static struct {
    int (*attributes)(unsigned count, const int *which, void **answers, const void *address);
    int (*push_context)(void *context);
    int (*pop_context)(void **context);
    int (*retain_primary)(void **context, int device);
    int (*release_primary)(int device);
    int (*copy)(void *to, const void *from, size_t bytes, void *stream);
    int (*synchronize)(void *stream);
    int (*pin)(void *pages, size_t bytes, unsigned flags);
    int (*unpin)(void *pages);
} cuda;

static bool load(void *library)
{
    /* Only memory that belongs to no context needs these two. */
    library_function_in(library, "cuDevicePrimaryCtxRetain", (void *)&cuda.retain_primary);
    library_function_in(library, "cuDevicePrimaryCtxRelease_v2", (void *)&cuda.release_primary);
    return library_function_in(library, "cuPointerGetAttributes", (void *)&cuda.attributes) &&
           library_function_in(library, "cuCtxPushCurrent_v2", (void *)&cuda.push_context) &&
           library_function_in(library, "cuCtxPopCurrent_v2", (void *)&cuda.pop_context) &&
           library_function_in(library, "cuMemcpyAsync", (void *)&cuda.copy) &&
           library_function_in(library, "cuStreamSynchronize", (void *)&cuda.synchronize) &&
           library_function_in(library, "cuMemHostRegister_v2", (void *)&cuda.pin) &&
           library_function_in(library, "cuMemHostUnregister", (void *)&cuda.unpin);
}

__attribute__((noinline)) static bool find_place(const void *address, gpu_place *place)
{
    static const int which[] = {ATTRIBUTE_CONTEXT, ATTRIBUTE_DEVICE_ORDINAL};
    void *answers[] = {(void *)&place->context, &place->device};
    if (cuda.attributes(LENGTH(which), which, answers, address))
        return false;
    place->driver = &cuda_driver;
    return true;
}

/* Managed memory counts as the device's, since the processor's touch would move its pages. */
static bool owns(const void *address, gpu_place *place)
{
    static const int which = ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void *answer = &type;
    return !cuda.attributes(1, &which, &answer, address) && type == MEMORY_TYPE_DEVICE &&
           find_place(address, place);
}

/* Memory from a pool, or that the program has mapped itself, belongs to no context. */
static bool enter(const gpu_place *place)
{
    void *context = place->context;
    return (context || (cuda.retain_primary && !cuda.retain_primary(&context, place->device))) &&
           !cuda.push_context(context);
}

static bool leave(const gpu_place *place)
{
    void *context;
    return !cuda.pop_context(&context) &&
           (place->context || !cuda.release_primary || !cuda.release_primary(place->device));
}

static bool copy(const gpu_place *place, void *to, const void *from, size_t bytes)
{
    (void)place;
    return !cuda.copy(to, from, bytes, STREAM_PER_THREAD);
}

static bool end_copies(void)
{
    return !cuda.synchronize(STREAM_PER_THREAD);
}

/* The driver's own pinned memory would vanish in a reset of the device. */
static void pin(void *pages, size_t bytes)
{
    cuda.pin(pages, bytes, REGISTER_PORTABLE);
}

static void unpin(void *pages)
{
    cuda.unpin(pages);
}

const gpu_driver cuda_driver = {"libcuda.so.1", load,  owns, copy, end_copies,
                                enter,          leave, pin,  unpin};
