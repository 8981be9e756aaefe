/* Reads the calls that made a datatype back from the host, and builds its shape from them. */
#pragma once

#include "core/buffer.h"

#include <mpi.h>

/* NULL unless the type is predefined and known. */
typedef const layout *named_layout(MPI_Datatype handle);

/* Of a type that has bytes. */
shape type_shape_of(MPI_Datatype handle, named_layout *named, arena *room);

/* The MPI_COMBINER_ constant of the call that made a type. */
int type_combiner(MPI_Datatype handle);
