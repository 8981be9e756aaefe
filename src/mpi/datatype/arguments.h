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

/* For packed buffers with equal blocks of this size, at a rank that uses both. */
ALWAYS_INLINE bool lie_apart(const arguments *a, size_t block_bytes, int ranks)
{
    const collective which = a->collective;
    const bool sends_many = which == SCATTER || which == ALLTOALL || which == REDUCE_SCATTER_BLOCK;
    const bool receives_many = which == GATHER || which == ALLGATHER || which == ALLTOALL;
    const uintptr_t in = (uintptr_t)a->send.address, out = (uintptr_t)a->receive.address;
    return out - in >= block_bytes * (sends_many ? (size_t)ranks : 1) &&
           in - out >= block_bytes * (receives_many ? (size_t)ranks : 1);
}
