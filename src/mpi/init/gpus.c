#include "mpi/init/gpus.h"

#include "mpi/gpu/place.h"
#include "mpi/host/agree.h"
#include "mpi/host/job.h"
#include "mpi/host/libraries.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *query;                           /* the function that asks the host */
    const char *runtimes, *ucx_module, *devices; /* patterns */
} vendor;

enum { LEVEL_ZERO = 2 };

static const vendor vendors[] = {
    {"MPIX_Query_cuda_support", "libcuda?(rt)[.-]*", "libuct_cuda.*", "/dev/{nvidia[0-9]*,dxg}"},
#ifdef OPEN_MPI
    {"MPIX_Query_rocm_support",
#else
    {"MPIX_Query_hip_support",
#endif
     "lib@(amdhip64|hsa-runtime64)[.-]*", "libuct_rocm.*", "/dev/kfd"},
    {"MPIX_Query_ze_support", "lib@(ze_loader|sycl)[.-]*", "libuct_ze.*", "/dev/dri/renderD*"},
};

/* With these the user turns on the GPU support of Cray's MPI, Intel's and MVAPICH. */
static const char *const switches[] = {"MPICH_GPU_SUPPORT_ENABLED", "I_MPI_OFFLOAD", "MV2_USE_CUDA",
                                       "MV2_USE_ROCM", "MVP_ENABLE_GPU"};

static bool program_has_runtime[LENGTH(vendors)];

void gpus_note_runtimes(void)
{
    for (size_t i = 0; i < LENGTH(vendors); i++)
        program_has_runtime[i] = library_is_loaded(vendors[i].runtimes);
}

static bool is_switched_on(void)
{
    for (size_t i = 0; i < LENGTH(switches); i++) {
        const char *const value = getenv(switches[i]);
        if (value && *value && strcmp(value, "0") != 0)
            return true;
    }
    return false;
}

/* A host that cannot be asked is judged by the runtime that its support would have loaded. */
static bool host_is_aware_of(const vendor *v)
{
    const void *const symbol = dlsym(RTLD_DEFAULT, v->query);
    int (*query)(void);
    memcpy(&query, &symbol, sizeof query);
    return is_switched_on() || library_is_loaded(v->ucx_module) ||
           (query ? query() : library_is_loaded(v->runtimes));
}

/* A batch system denies access to the GPUs that the job has not asked for. */
static bool has_device(const vendor *v)
{
    glob_t files;
    const int outcome = glob(v->devices, GLOB_BRACE | GLOB_NOSORT, NULL, &files);
    if (outcome)
        return outcome != GLOB_NOMATCH;
    bool usable = false;
    for (size_t i = 0; i < files.gl_pathc; i++)
        usable |= !access(files.gl_pathv[i], R_OK | W_OK);
    globfree(&files);
    return usable;
}

/* Most desktops have Level Zero's device file, and a host that used it would have its loader. */
static bool may_be_used(size_t which)
{
    const vendor *const v = &vendors[which];
    return program_has_runtime[which] ||
           (has_device(v) && (which != LEVEL_ZERO || library_is_loaded(v->runtimes)));
}

void gpus_survey(void)
{
    enum { AWARE = 1, LINKED = 2 };
    unsigned found = 0;
    for (size_t i = 0; job.settings.gpu_buffers && i < LENGTH(vendors); i++) {
        if (!may_be_used(i))
            continue;
        gpus.may_be_used |= 1U << i;
        if (host_is_aware_of(&vendors[i]))
            found |= program_has_runtime[i] ? AWARE | LINKED : AWARE;
    }
    host.MPI_Allreduce(MPI_IN_PLACE, &found, 1, MPI_UNSIGNED, MPI_BOR, job.world);
    gpus.host_is_aware = found & AWARE;
    gpus.are_linked = found & LINKED;
    gpus.matter = gpus.may_be_used || gpus.host_is_aware;
}
