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
/* A derived type is cached once it has been used a few times. */
const datatype *datatype_if_cached(MPI_Datatype handle);
/* Sets *found, or returns an MPI error class. A type that is not yet worth caching is described in
 * `room`, unless that is NULL or too small. The result lasts as long as the handle and the room. */
int datatype_describe(MPI_Datatype handle, arena *room, const datatype **found);
/* For a type's first use, in one short block, where the host packs it sooner than Tutti reads its
 * recipe. It has no kernels. NULL if the type has been used before, or is not valid. */
const datatype *datatype_if_new(MPI_Datatype handle, arena *room);
/* Enough for most types. */
enum { DATATYPE_ROOM = sizeof(datatype) + 4 * sizeof(shape) };
/* The program frees a handle, so its next use is a first one. Nothing but speed depends on this. */
void datatype_note_free(MPI_Datatype handle);

/* Elements beginning at `address`. If they are too large to cut, the caller must pack them. */
static inline buffer datatype_buffer(const datatype *type, intptr_t address)
{
    return type->packed ? packed_buffer((void *)(address + type->true_start))
                        : (buffer){.base = (char *)address, .layout = &type->layout};
}

/* Its only gaps lie outside it. */
static inline bool datatype_is_one_run(const datatype *type)
{
    return type->layout.element.kind == SHAPE_RUN && type->layout.element.size == type->size;
}

static inline bool datatype_can_be_cut(const datatype *type)
{
    return type->packed || type->layout.element.kind != SHAPE_OPAQUE ||
           type->size <= LARGEST_CUT_ELEMENT;
}
