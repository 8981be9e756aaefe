/* The program's buffers come from the node's heap, if TUTTI_HEAP has asked for one. */
#include "mpi/host/job.h"
#include "mpi/interpose/export.h"
#include "shm/heap.h"

#include <string.h>

/* Hints may ask for an alignment or a kind of memory, which only the host knows how to give. */
MPI_FUNCTION(MPI_Alloc_mem, (MPI_Aint bytes, MPI_Info info, void *result), (bytes, info, result))
{
    const bool is_plain = !job.declined && bytes > 0 && info == MPI_INFO_NULL && result;
    void *const block = is_plain ? heap_allocate(job.node.heap, (size_t)bytes) : NULL;
    if (!block)
        return host.MPI_Alloc_mem(bytes, info, result);
    memcpy(result, &block, sizeof block);
    return MPI_SUCCESS;
}

MPI_FUNCTION(MPI_Free_mem, (void *block), (block))
{
    return heap_free(job.node.heap, block) ? MPI_SUCCESS : host.MPI_Free_mem(block);
}
