/* The host's packing, for any number of elements of any size. */
#pragma once

#include "core/buffer.h"

#include <mpi.h>

/* False if the type has not been committed. */
bool host_can_pack(MPI_Datatype handle);
/* The layout gives the size and the extent of the type. */
void host_pack(MPI_Datatype handle, const layout *l, const void *elements, size_t count,
               void *packed);
void host_unpack(MPI_Datatype handle, const layout *l, void *elements, size_t count,
                 const void *packed);

/* Describes any number of bytes as a count and a type. Pass the type to free_byte_run after. */
int byte_run(size_t bytes, MPI_Datatype *type);
void free_byte_run(MPI_Datatype type);
