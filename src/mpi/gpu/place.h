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

/* Where no GPU's memory can lie. */
extern uintptr_t program_start, stack_end;
bool is_below_break(uintptr_t address);

/* The first thread's stack, below which Linux keeps at least 128 MiB free, and the program's
 * variables with the heap that follows them. Mappings lie over a TiB from those. */
static inline bool is_surely_ordinary(uintptr_t address)
{
    return stack_end - address < 64 * MiB || address < PAGE_BYTES ||
           (address - program_start < MiB * MiB && is_below_break(address));
}

/* Asks every driver that this rank may use. Once that is known to be one, it is that one's `owns`.
 */
extern bool (*_Atomic gpu_owns)(const void *address, gpu_place *place);

/* Sets the place only if it is on a GPU. */
static inline bool is_on_gpu(const void *address, gpu_place *place)
{
    return gpus.may_be_used && !is_surely_ordinary((uintptr_t)address) && gpu_owns(address, place);
}
