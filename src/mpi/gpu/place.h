/* Finds out, buffer by buffer, what lies on a GPU. */
#pragma once

#include "mpi/gpu/driver.h"

typedef struct {
    unsigned may_be_used; /* by this rank: a bit each for CUDA, ROCm and Level Zero */
    bool host_is_aware;   /* agreed: of GPUs that some rank may use */
    bool are_linked; /* agreed: and some rank's program had loaded their runtime before MPI_Init */
    bool matter;     /* either of the first two */
} gpu_facts;

extern gpu_facts gpus;

bool gpu_ask_for_place(const void *address, gpu_place *place);

/* Sets the place only if it is on a GPU. */
static inline bool is_on_gpu(const void *address, gpu_place *place)
{
    return gpus.may_be_used && address && gpu_ask_for_place(address, place);
}
