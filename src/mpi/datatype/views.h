/* Makes the buffers of an invocation from MPI's addresses, counts and types. The functions that
 * return an int return an MPI error class. */
#pragma once

#include "mpi/datatype/invocation.h"

typedef enum { INPUT, OUTPUT } role;

int find_type(invocation *v, MPI_Datatype handle, const datatype **type);
/* Sets *bytes to the size of one block. */
int equal_blocks(invocation *v, role which, const side *s, int blocks, size_t *bytes);
/* Sets the problem's starts too. */
int unequal_blocks(invocation *v, role which, const arguments *a, const side *s, int peers);
/* For an input and an output that reach into each other. */
int separate_input(invocation *v);
/* NULL without memory. */
size_t *room_for_starts(invocation *v, role which, size_t blocks);

static inline MPI_Count count_at(const arguments *a, const side *s, size_t i)
{
    return a->large ? ((const MPI_Count *)s->counts)[i] : ((const int *)s->counts)[i];
}
