/* Working memory that is kept between calls, since faulting in fresh pages costs more than the
 * messages do. Large blocks are shared by the whole process, under one budget. */
#pragma once

#include "base/basics.h"

/* One runner's small blocks, which need no lock. All zeros is an empty scratch pool. */
typedef struct {
    struct block *small;
    size_t lent_bytes;
} scratch_pool;

/* Aligned to a cache line. NULL if memory ran out. */
char *scratch_pool_borrow(scratch_pool *s, size_t bytes);
/* With the size that was asked for. */
void scratch_pool_return(scratch_pool *s, char *memory, size_t bytes);
void scratch_pool_free(scratch_pool *s);
