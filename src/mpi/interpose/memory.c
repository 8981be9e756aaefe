/* MPI_Alloc_mem takes long buffers from the heap. Where malloc does that, the host's will do. */
#include "mpi/init/zero_copy.h"
#include "mpi/interpose/export.h"
#include "shm/single_copy.h"

#include <string.h>

/* Hints may ask for an alignment or a kind of memory, which only the host knows how to give. */
MPI_FUNCTION(MPI_Alloc_mem, (MPI_Aint bytes, MPI_Info info, void *result), (bytes, info, result))
{
    heap *const own = zero_copy_own_heap();
    const bool suits = own && bytes >= (MPI_Aint)ZERO_COPY_BYTES && info == MPI_INFO_NULL && result;
    void *const block = suits ? heap_allocate(own, (size_t)bytes, 1, false) : NULL;
    if (!block)
        return host.MPI_Alloc_mem(bytes, info, result);
    memcpy(result, &block, sizeof block);
    return MPI_SUCCESS;
}

MPI_FUNCTION(MPI_Free_mem, (void *block), (block))
{
    heap *const own = zero_copy_own_heap();
    if (!own || !heap_segment_of(own, block))
        return host.MPI_Free_mem(block);
    heap_free(own, block);
    return MPI_SUCCESS;
}
