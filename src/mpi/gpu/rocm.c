/* ROCm's HSA runtime, as hsa.h and hsa_ext_amd.h declare it. HIP lies on top, but any call to HIP
 * would start it. Each function returns 0 if it succeeds. */
#include "mpi/gpu/driver.h"
#include "mpi/host/libraries.h"

enum { POINTER_UNKNOWN = 0, POINTER_LOCKED = 2, AGENT_INFO_DEVICE = 17, DEVICE_TYPE_GPU = 1 };

/* The runtime fills as many of its fields as `size` has room for. */
typedef struct {
    uint32_t size;
    int type;
    void *agent_base, *host_base;
    size_t bytes;
    void *user_data;
    uint64_t owner;
} pointer_info;

static struct {
    int (*pointer_info)(const void *address, pointer_info *info, void *(*allocate)(size_t),
                        uint32_t *agent_count, uint64_t **agents);
    int (*agent_info)(uint64_t agent, int attribute, void *value);
    int (*copy)(void *to, const void *from, size_t bytes);
} hsa;

static bool load(void *library)
{
    return library_function_in(library, "hsa_amd_pointer_info", (void *)&hsa.pointer_info) &&
           library_function_in(library, "hsa_agent_get_info", (void *)&hsa.agent_info) &&
           library_function_in(library, "hsa_memory_copy", (void *)&hsa.copy);
}

static bool owns(const void *address, gpu_place *place)
{
    pointer_info info = {.size = sizeof info};
    int owner_type = 0;
    if (hsa.pointer_info(address, &info, NULL, NULL, NULL) || info.type == POINTER_UNKNOWN ||
        info.type == POINTER_LOCKED || hsa.agent_info(info.owner, AGENT_INFO_DEVICE, &owner_type) ||
        owner_type != DEVICE_TYPE_GPU)
        return false;
    place->driver = &rocm_driver;
    return true;
}

/* A copy needs no context, pins what it needs, and has ended when it returns. */
static bool copy(const gpu_place *place, void *to, const void *from, size_t bytes)
{
    (void)place;
    return !hsa.copy(to, from, bytes);
}

const gpu_driver rocm_driver = {"libhsa-runtime64.so.1", load, owns, .copy = copy};
