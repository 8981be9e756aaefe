/* The heap that this rank's long buffers come from, if a setting asks for one. */
#pragma once

#include "shm/heap.h"

/* The preloaded allocator's, or else one for MPI_Alloc_mem. NULL if neither can be had. */
heap *zero_copy_heap(void);
/* The node cannot share a heap, so no more blocks are put in one. */
void zero_copy_decline(void);

/* The heap that MPI_Alloc_mem has to ask, or NULL. */
heap *zero_copy_own_heap(void);
