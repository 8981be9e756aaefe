/* The host's packing, for any number of elements of any size. */
#pragma once

#include "mpi/datatype/datatype.h"

/* False if the type has not been committed. */
bool host_can_pack(MPI_Datatype handle);
void host_pack(const datatype *type, const void *elements, size_t count, void *packed);
void host_unpack(const datatype *type, void *elements, size_t count, const void *packed);

/* Describes any number of bytes as a count and a type. Pass the type to free_byte_run after. */
int byte_run(size_t bytes, MPI_Datatype *type);
void free_byte_run(MPI_Datatype type);
