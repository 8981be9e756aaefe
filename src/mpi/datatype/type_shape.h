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

/* The arguments of MPI_Type_vector, or of MPI_Type_contiguous as one block. */
typedef struct {
    int blocks, length, stride;
    MPI_Datatype part;
} plain_vector;

/* Whether the type was made by one of those calls from a named type, and runs forwards. */
bool is_plain_vector(MPI_Datatype handle, plain_vector *v);
type_shape plain_vector_shape(const plain_vector *v, size_t part_size);

/* The MPI_COMBINER_ constant of the call that made a type. */
int type_combiner(MPI_Datatype handle);
