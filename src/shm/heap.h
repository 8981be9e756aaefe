/* The program's own buffers, in a pool that holds nothing else. Every rank of the node can reach
 * them, so a collective needs neither a ring nor the kernel to copy them. */
#pragma once

#include "shm/pool.h"

/* Shorter blocks gain nothing, and would only lengthen the list of gaps. */
#define SMALLEST_HEAP_BLOCK (16 * KiB)

/* NULL if there is no heap, no room, or no gain. */
void *heap_allocate(pool *heap, size_t bytes);
/* False if the block is not from this rank's share of the heap. */
bool heap_free(pool *heap, void *block);
