#include "cases/cases.h"

#include <stdlib.h>
#include <string.h>

const int lengths[LENGTHS] = {3, 3003, 120003};

static struct {
    unsigned char *base;
    size_t bytes;
} buffers[4096];
static int buffer_count;

void *scratch(size_t bytes)
{
    CHECK(buffer_count < COUNT(buffers), "too many buffers");
    void *const base = allocate(bytes + 2 * (size_t)GUARD);
    buffers[buffer_count].base = memset(base, BLANK_BYTE, bytes + 2 * GUARD);
    buffers[buffer_count++].bytes = bytes;
    return (char *)base + GUARD;
}

void release_buffers(void)
{
    while (buffer_count--) {
        unsigned char *base = buffers[buffer_count].base;
        size_t bytes = buffers[buffer_count].bytes;
        for (int i = 0; i < GUARD; i++)
            CHECK(base[i] == BLANK_BYTE && base[GUARD + bytes + i] == BLANK_BYTE,
                  "write outside a buffer of %zu bytes", bytes);
        free(base);
    }
    buffer_count = 0;
}

static int sum_over(int first, int end, size_t i)
{
    int sum = 0;
    for (int who = first; who < end; who++)
        sum += value(who, i);
    return sum;
}

int *blank_ints(size_t n)
{
    return scratch(n * sizeof(int));
}

int *fill(int *data, int stride, int who, size_t from, size_t n)
{
    for (size_t i = 0; i < n; i++)
        data[i * stride] = value(who, from + i);
    return data;
}

int *my_ints(size_t n)
{
    return fill(blank_ints(n), 1, rank, 0, n);
}

void expect_sum(const char *what, const int *data, int stride, int first, int end, size_t from,
                size_t n)
{
    for (size_t i = 0; i < n; i++)
        for (int k = 0; k < stride; k++) {
            int got = data[i * stride + k], wanted = k ? BLANK : sum_over(first, end, from + i);
            CHECK(got == wanted, "%s: %s %zu of %zu is %d, not %d", what,
                  k ? "gap after" : "element", i, n, got, wanted);
        }
}

void expect(const char *what, const int *data, int stride, int who, size_t from, size_t n)
{
    expect_sum(what, data, stride, who, who + 1, from, n);
}

void expect_blocks(const char *what, const int *data, int stride, size_t from, size_t n)
{
    for (int who = 0; who < size; who++)
        expect(what, data + who * n * stride, stride, who, from, n);
}

MPI_Datatype rebound(MPI_Datatype type, MPI_Aint lower, MPI_Aint extent)
{
    MPI_Datatype result;
    MPI_Aint unit = sizeof(int);
    MPI_Type_create_resized(type, lower * unit, extent * unit, &result);
    MPI_Type_free(&type);
    return committed(result);
}

MPI_Datatype int_run(int n)
{
    MPI_Datatype type;
    MPI_Type_contiguous(n, MPI_INT, &type);
    return committed(type);
}

description describe(int kind, int n)
{
    switch (kind % DESCRIPTIONS) {
    case PLAIN:
        return (description){MPI_INT, n, 1};
    case TRIPLES:
        return (description){int_run(3), n / 3, 1};
    case WHOLE:
        return (description){int_run(n), 1, 1};
    default:
        return (description){rebound(int_run(1), 0, 2), n, 2};
    }
}

void forget(description l)
{
    if (l.type != MPI_INT)
        MPI_Type_free(&l.type);
}

void add_lone_ints(void *in, void *inout, int *n, MPI_Datatype *type)
{
    MPI_Aint lower, extent, offset, span;
    MPI_Type_get_extent(*type, &lower, &extent);
    MPI_Type_get_true_extent(*type, &offset, &span);
    for (int i = 0; i < *n; i++, offset += extent)
        *(int *)((intptr_t)inout + offset) += *(int *)((intptr_t)in + offset);
}

void exercise(MPI_Comm comm, int n)
{
    int root = size / 2, *mine = my_ints(size * n), *got = my_ints(n);
    MPI_Bcast(got, n, MPI_INT, root, comm);
    expect("bcast", got, 1, root, 0, n);
    MPI_Allreduce(mine, got, n, MPI_INT, MPI_SUM, comm);
    expect_sum("allreduce", got, 1, 0, size, 0, n);
    got = blank_ints(size * n);
    MPI_Gather(mine, n, MPI_INT, got, n, MPI_INT, root, comm);
    if (rank == root)
        expect_blocks("gather", got, 1, 0, n);
    got = blank_ints(size * n);
    MPI_Alltoall(mine, n, MPI_INT, got, n, MPI_INT, comm);
    expect_blocks("alltoall", got, 1, rank * n, n);
    MPI_Barrier(comm);
}

void add_spaced_ints(void *in, void *inout, int *n, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *n; i++)
        ((int *)inout)[2 * i] += ((int *)in)[2 * i];
}
