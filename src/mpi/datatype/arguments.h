/* A collective call as the program made it. */
#pragma once

#include "core/problem.h"

#include <mpi.h>

typedef struct {
    const void *address;
    MPI_Count count;
    MPI_Datatype type;
    const void *counts, *places; /* of the v-forms: int, or with `large` MPI_Count and MPI_Aint */
    const MPI_Datatype *types;   /* of alltoallw */
} side;

typedef struct {
    collective collective;
    form form;
    bool large;
    int root;
    side send, receive;
    MPI_Op op;
    MPI_Comm comm;
    MPI_Request *request;
} arguments;

static inline MPI_Count count_at(const arguments *a, const side *s, size_t i)
{
    return a->large ? ((const MPI_Count *)s->counts)[i] : ((const int *)s->counts)[i];
}
