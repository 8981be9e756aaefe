/* Turns MPI's arguments into a call, and owns the memory that this takes. */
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

/* The problem's group fields and `references` must be set. Returns an MPI error class. The
 * invocation needs releasing either way. */
int invocation_describe(invocation *v, const arguments *a);
/* Before and after each run. */
void invocation_load(const invocation *v);
void invocation_store(const invocation *v);
void invocation_release(invocation *v);
