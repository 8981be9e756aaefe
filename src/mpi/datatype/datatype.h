/* What Tutti knows of an MPI datatype. */
#pragma once

#include "core/buffer.h"
#include "core/kernels/reduce.h"

#include <mpi.h>

typedef struct {
    layout layout; /* first, so that its pack functions can find the rest */
    MPI_Datatype handle;
    size_t size;
    ptrdiff_t extent, true_start, true_extent;
    bool packed; /* any number of elements lie in order, without gaps, from true_start on */
    bool predefined;
    element element;
    /* Of the operations that MPI defines on it. The last, for a user's, is always NULL. */
    reduce_kernel *kernels[OPERATIONS + 1];
} datatype;

bool datatypes_start(void);
void datatypes_stop(void);

const datatype *datatype_if_predefined(MPI_Datatype handle);
/* Sets *found, or returns an MPI error class. It lasts as long as the handle, unless it is `room`,
 * which may be NULL. */
int datatype_find(MPI_Datatype handle, datatype *room, const datatype **found);

/* Elements beginning at `address`. If they are too large to cut, the caller must pack them. */
static inline buffer datatype_buffer(const datatype *type, intptr_t address)
{
    return type->packed ? packed_buffer((void *)(address + type->true_start))
                        : (buffer){.base = (char *)address, .layout = &type->layout};
}

static inline bool datatype_can_be_cut(const datatype *type)
{
    return type->packed || type->layout.run || type->size <= LARGEST_CUT_ELEMENT;
}
