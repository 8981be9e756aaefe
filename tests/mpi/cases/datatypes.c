/* Ranks that describe their data in different ways. */
#include "cases/cases.h"

#include <string.h>

/* Ranks need agree only on the signature, so cuts and decisions must be made in bytes. */
static void mixed_types_bcast(void)
{
    static const int sizes[] = {3, 3003, 30003, 1200003};
    for (int k = 0; k < COUNT(sizes); k++)
        for (int turn = 0; turn < DESCRIPTIONS; turn++) {
            int n = sizes[k], root = turn % size;
            description l = describe(rank + turn, n);
            int *data = blank_ints(n * l.stride);
            if (rank == root)
                fill(data, l.stride, root, 0, n);
            MPI_Bcast(data, l.count, l.type, root, WORLD);
            expect("bcast", data, l.stride, root, 0, n);
            forget(l);
            release_buffers();
        }
}

static void mixed_types_gather(void)
{
    EACH_LENGTH(n)
    for (int turn = 0; turn < DESCRIPTIONS; turn++) {
        int root = turn % size;
        description one = describe(rank + turn, n), all = describe(rank + turn + 1, n);
        int *mine = fill(blank_ints(n * one.stride), one.stride, rank, 0, n);
        int *back = blank_ints(n * one.stride), *blocks = blank_ints(size * n * all.stride);

        MPI_Gather(mine, one.count, one.type, blocks, all.count, all.type, root, WORLD);
        if (rank == root)
            expect_blocks("gather", blocks, all.stride, 0, n);
        MPI_Scatter(blocks, all.count, all.type, back, one.count, one.type, root, WORLD);
        expect("scatter", back, one.stride, rank, 0, n);
        blocks = blank_ints(size * n * all.stride);
        MPI_Allgather(mine, one.count, one.type, blocks, all.count, all.type, WORLD);
        expect_blocks("allgather", blocks, all.stride, 0, n);
        forget(one);
        forget(all);
        release_buffers();
    }
}

static void mixed_types_alltoall(void)
{
    EACH_LENGTH(n)
    for (int turn = 0; turn < DESCRIPTIONS; turn++) {
        description s = describe(rank + turn, n), r = describe(rank + turn + 1, n);
        int *out = fill(blank_ints(size * n * s.stride), s.stride, rank, 0, size * n);
        int *in = blank_ints(size * n * r.stride);
        MPI_Alltoall(out, s.count, s.type, in, r.count, r.type, WORLD);
        expect_blocks("alltoall", in, r.stride, rank * n, n);
        forget(s);
        forget(r);
        release_buffers();
    }
}

/* Moves and sums a type of one int per element, whose data starts `shift` ints before the
 * pointer and repeats every `stride` ints. */
static void exercise_lone_int_type(MPI_Datatype type, int shift, int stride)
{
    MPI_Op add = user_op(add_lone_ints, true);
    int root = size - 1;
    EACH_LENGTH(n)
    {
        int *mine = fill(blank_ints(n * stride), stride, rank, 0, n);
        int *got = rank == root ? mine : blank_ints(n * stride);
        MPI_Bcast(got + shift, n, type, root, WORLD);
        expect("bcast", got, stride, root, 0, n);

        got = blank_ints(size * n * stride);
        MPI_Allgather(mine + shift, n, type, got + shift, n, type, WORLD);
        expect_blocks("allgather", got, stride, 0, n);

        got = blank_ints(n * stride);
        MPI_Reduce(mine + shift, got + shift, n, type, add, root, WORLD);
        if (rank == root)
            expect_sum("reduce", got, stride, 0, size, 0, n);

        got = blank_ints(n * stride);
        MPI_Allreduce(mine + shift, got + shift, n, type, add, WORLD);
        expect_sum("allreduce", got, stride, 0, size, 0, n);

        got = blank_ints(n * stride);
        MPI_Scan(mine + shift, got + shift, n, type, add, WORLD);
        expect_sum("scan", got, stride, 0, rank + 1, 0, n);
    }
    MPI_Op_free(&add);
    MPI_Type_free(&type);
}

static void negative_lower_bound(void)
{
    int before = -3;
    MPI_Datatype type;
    MPI_Type_create_indexed_block(1, 1, &before, MPI_INT, &type);
    exercise_lone_int_type(committed(type), 3, 1);
    MPI_Type_create_indexed_block(1, 1, &before, MPI_INT, &type);
    exercise_lone_int_type(rebound(type, -4, 2), 3, 2);
}

/* Gaps inside a type, and gaps between the blocks of a v-collective, belong to the user. */
static void gaps_untouched(void)
{
    int counts[MAX_RANKS], places[MAX_RANKS], *got = blank_ints(2 * size);
    exercise_lone_int_type(rebound(int_run(1), 0, 3), 0, 3);

    for (int who = 0; who < size; who++) {
        counts[who] = 1;
        places[who] = 2 * (size - 1 - who);
    }
    MPI_Allgatherv(my_ints(1), 1, MPI_INT, got, counts, places, MPI_INT, WORLD);
    for (int who = 0; who < size; who++)
        expect("allgatherv", got + places[who], 2, who, 0, 1);
}

static MPI_Datatype at_address(int *data, int n)
{
    MPI_Aint address;
    MPI_Datatype type;
    MPI_Get_address(data, &address);
    MPI_Type_create_hindexed(1, &n, &address, MPI_INT, &type);
    return committed(type);
}

static void bottom_addresses(void)
{
    int root = size - 1;
    EACH_LENGTH(n)
    {
        int *data = my_ints(n), *blocks = blank_ints(size * n);
        MPI_Datatype source = at_address(data, n), target = at_address(blocks, n);
        MPI_Gather(MPI_BOTTOM, 1, source, blocks, n, MPI_INT, root, WORLD);
        if (rank == root)
            expect_blocks("gather", blocks, 1, 0, n);
        memset(blocks, BLANK_BYTE, size * n * sizeof(int));
        MPI_Allgather(data, n, MPI_INT, MPI_BOTTOM, 1, target, WORLD);
        expect_blocks("allgather", blocks, 1, 0, n);
        MPI_Bcast(MPI_BOTTOM, 1, source, root, WORLD);
        expect("bcast", data, 1, root, 0, n);
        MPI_Type_free(&source);
        MPI_Type_free(&target);
    }
}

const test_case datatypes[] = {
    CASE(mixed_types_bcast, 1),
    CASE(mixed_types_gather, 1),
    CASE(mixed_types_alltoall, 1),
    CASE(negative_lower_bound, 1),
    CASE(gaps_untouched, 1),
    CASE(bottom_addresses, 1),
    {0},
};
