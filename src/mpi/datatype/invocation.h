/* A call's buffers, from MPI's addresses, counts and types, and the memory that they take. */
#pragma once

#include "mpi/datatype/arguments.h"
#include "mpi/datatype/operation.h"
#include "mpi/datatype/references.h"
#include "mpi/datatype/staged.h"

/* The addresses between a buffer's lowest byte and its highest. */
typedef struct {
    uintptr_t low, high;
} reach;

/* It points into itself, so it must not be moved. */
typedef struct {
    call call;
    host_reducer reducer;
    bool undefined_operation; /* see reducer_describe */
    size_t bytes;             /* of this rank's larger buffer, for the report */
    staged *staged;
    size_t bytes_on_gpu;
    reach reach[2]; /* of the input and the output */
    /* An input that may overlap the output is packed first, into memory of its own. */
    size_t input_bytes;
    buffer input;
    char *input_copy;
    const datatype *last_type; /* or NULL */
    /* Holds the tables of blocks, and the types that are described for this call alone. */
    arena room;
    size_t space[KiB / sizeof(size_t)];
    references
        *references; /* takes the program's own types and operation; NULL in a blocking call */
} invocation;

typedef enum { INPUT, OUTPUT } role;

/* For describe.h. Those that return an int return an MPI error class. */
void invocation_begin(invocation *v);
int invocation_find_type(invocation *v, MPI_Datatype handle, const datatype **type);
/* Sets *bytes to the size of one block. */
int invocation_take_equal(invocation *v, role which, const side *s, int blocks, size_t *bytes);
/* Sets the problem's starts too. */
int invocation_take_unequal(invocation *v, role which, const arguments *a, const side *s,
                            int peers);
/* NULL without memory. */
size_t *invocation_room_for_starts(invocation *v, size_t blocks);
/* For an input and an output that reach into each other. */
int invocation_separate_input(invocation *v);

/* Before and after each run. */
void invocation_load(const invocation *v);
void invocation_store(const invocation *v);
void invocation_release(invocation *v);
