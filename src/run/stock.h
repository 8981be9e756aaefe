/* Working memory that is kept between calls, since faulting in fresh pages costs more than the
 * messages do. Large blocks are shared by the whole process, under one budget. */
#pragma once

#include "base/basics.h"

/* One runner's small blocks, which need no lock. All zeros is an empty stock. */
typedef struct {
    struct block *small;
    size_t lent_bytes;
} stock;

/* Aligned to a cache line. NULL if memory ran out. */
char *stock_borrow(stock *s, size_t bytes);
/* With the size that was asked for. */
void stock_return(stock *s, char *memory, size_t bytes);
void stock_free(stock *s);
