/* Stands in for the drivers of CUDA, ROCm and Level Zero. Nobody else can touch its memory, unless
 * GPU_IS_REACHABLE is set. Its copies end only when they are waited for. */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#pragma GCC visibility push(default)

enum { CAPACITY = 1 << 30, NOT_STARTED = 3 };

static char *device, *shadow, context;
static size_t used;
size_t longest_copy; /* of those that Tutti has started through CUDA */
static _Thread_local int contexts, queued;
static _Thread_local struct {
    void *to;
    const void *from;
    size_t bytes;
} queue[64];

static bool is_on_device(const void *p)
{
    return device && (uintptr_t)p - (uintptr_t)device < CAPACITY;
}

static void *reachable(const void *p)
{
    return is_on_device(p) ? shadow + ((const char *)p - device) : (void *)p;
}

/* ---- For the program ---- */

int cuInit(unsigned flags)
{
    const int lazy = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    if (flags != 0 || device) /* only the program may start it */
        abort();
    shadow = mmap(NULL, CAPACITY, PROT_READ | PROT_WRITE, lazy, -1, 0);
    device = getenv("GPU_IS_REACHABLE") ? shadow : mmap(NULL, CAPACITY, PROT_NONE, lazy, -1, 0);
    return 0;
}

int cuMemAlloc_v2(void **p, size_t bytes)
{
    *p = device + used;
    used += bytes / 256 * 256 + 256;
    return used > CAPACITY;
}

int cuMemcpy(void *to, const void *from, size_t bytes)
{
    memmove(reachable(to), reachable(from), bytes);
    return 0;
}

/* ---- CUDA ---- */

int cuPointerGetAttributes(unsigned count, const int *which, void **answers, const void *p)
{
    for (unsigned i = 0; device && i < count; i++)
        if (which[i] == 1)
            *(void **)answers[i] = is_on_device(p) ? &context : NULL;
        else
            *(int *)answers[i] = which[i] == 2 && is_on_device(p) ? 2 : 0;
    return device ? 0 : NOT_STARTED;
}

int cuCtxPushCurrent_v2(void *pushed)
{
    contexts++;
    return pushed != &context;
}

int cuCtxPopCurrent_v2(void **popped)
{
    *popped = &context;
    return contexts-- < 1;
}

int cuStreamSynchronize(void *stream)
{
    for (int i = 0; i < queued; i++)
        cuMemcpy(queue[i].to, queue[i].from, queue[i].bytes);
    queued = 0;
    return !stream || !contexts;
}

int cuMemcpyAsync(void *to, const void *from, size_t bytes, void *stream)
{
    if (queued == sizeof queue / sizeof *queue)
        cuStreamSynchronize(stream);
    longest_copy = bytes > longest_copy ? bytes : longest_copy;
    queue[queued].to = to;
    queue[queued].from = from;
    queue[queued++].bytes = bytes;
    return !contexts;
}

int cuMemHostRegister_v2(void *pages, size_t bytes, unsigned flags)
{
    return !pages || !bytes || flags != 1;
}

int cuMemHostUnregister(void *pages)
{
    return !pages;
}

/* ---- ROCm ---- */

int hsa_amd_pointer_info(const void *p, uint32_t *info)
{
    if (!device || info[0] < 48)
        return NOT_STARTED;
    info[1] = is_on_device(p);
    info[10] = 7; /* the owner */
    return 0;
}

int hsa_agent_get_info(uint64_t agent, int attribute, int *value)
{
    *value = agent == 7;
    return attribute != 17;
}

int hsa_memory_copy(void *to, const void *from, size_t bytes)
{
    return cuMemcpy(to, from, bytes);
}

/* ---- Level Zero ---- */

static char drivers[2], list; /* only the second driver knows the memory */

int zeDriverGet(uint32_t *count, void **handles)
{
    for (uint32_t i = 0; device && i < *count && i < sizeof drivers; i++)
        handles[i] = &drivers[i];
    *count = device ? sizeof drivers : *count;
    return device ? 0 : NOT_STARTED;
}

int zeContextCreate(void *driver, const int *descriptor, void **made)
{
    *made = driver;
    return descriptor[0] != 0xd;
}

int zeMemGetAllocProperties(void *in, const void *p, int *properties, void **owner)
{
    properties[4] = in == &drivers[1] && is_on_device(p) ? 2 : 0;
    *owner = &context; /* unspecified for other memory */
    return properties[0] != 0x17;
}

int zeCommandListCreateImmediate(void *in, void *owner, const int *descriptor, void **made)
{
    *made = &list;
    return in != &drivers[1] || owner != &context || descriptor[0] != 0xe || descriptor[7] != 1;
}

int zeCommandListAppendMemoryCopy(void *on, void *to, const void *from, size_t bytes)
{
    return on != &list || cuMemcpy(to, from, bytes);
}
