/* Copies straight between two ranks' buffers: with plain loads and stores if the other's lies in
 * the heap, which is zero copy, and otherwise through the kernel, which is single copy. */
#pragma once

#include "shm/flow.h"

/* From here on, zero copy pays for its handshake. Single copy never does so sooner. */
#define ZERO_COPY_BYTES (16 * KiB)

typedef struct {
    uintptr_t address;
    pool_ref in_heap; /* or 0 */
} location;

location locate(const team *t, const char *address);

/* Whether these offsets would, on this processor. */
bool slows_kernel_copy(const team *t, uintptr_t to, uintptr_t from);

static inline location location_at(location start, size_t offset)
{
    return (location){start.address + offset, start.in_heap ? start.in_heap + offset : 0};
}

/* False if the kernel refuses the copy, or a mapping. A part may have been copied all the same. */
bool copy_from_rank(const flow *f, int rank, location from, char *to, size_t bytes);
bool copy_to_rank(const flow *f, int rank, location to, const char *from, size_t bytes);
