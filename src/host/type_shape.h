/* Recognises the datatypes whose bytes lie in equal runs at equal distances, in order. That covers
 * contiguous types, vectors, columns and faces. The host packs all the others. */
#pragma once

#include "base/basics.h"

#include <mpi.h>

typedef struct {
    size_t runs; /* 0: not of this shape */
    size_t run;
    ptrdiff_t first, stride;
} type_shape;

type_shape type_shape_of(MPI_Datatype handle);

/* The MPI_COMBINER_ constant of the call that made a type. */
int type_combiner(MPI_Datatype handle);
