#include "shm/heap.h"

/* Holds the size, and keeps the pool's alignment. */
enum { PREFIX_BYTES = 2 * CACHE_LINE };

void *heap_allocate(pool *heap, size_t bytes)
{
    if (!heap || bytes < SMALLEST_HEAP_BLOCK || bytes > SIZE_MAX - PREFIX_BYTES)
        return NULL;
    const pool_ref ref = pool_allocate(heap, PREFIX_BYTES + bytes, WITHIN_SHARE);
    if (!ref)
        return NULL;
    size_t *const prefix = pool_address(heap, ref);
    *prefix = PREFIX_BYTES + bytes;
    return (char *)prefix + PREFIX_BYTES;
}

bool heap_free(pool *heap, void *block)
{
    const pool_ref ref = heap ? pool_ref_in_share(heap, block) : 0;
    if (ref)
        pool_free(heap, ref - PREFIX_BYTES, *(const size_t *)((char *)block - PREFIX_BYTES));
    return ref;
}
