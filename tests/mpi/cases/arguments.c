/* Empty, ignored and in-place arguments. */
#include "cases/cases.h"

static void zero_counts(void)
{
    int counts[MAX_RANKS] = {0}, zeros[MAX_RANKS] = {0}, last = size - 1, *got = blank_ints(5);
    MPI_Request requests[2];
    MPI_Bcast(NULL, 0, MPI_INT, last, WORLD);
    MPI_Reduce(NULL, NULL, 0, MPI_INT, MPI_SUM, last, WORLD);
    MPI_Allreduce(NULL, NULL, 0, MPI_INT, MPI_SUM, WORLD);
    MPI_Scan(NULL, NULL, 0, MPI_INT, MPI_SUM, WORLD);
    MPI_Gather(NULL, 0, MPI_INT, NULL, 0, MPI_INT, last, WORLD);
    MPI_Scatter(NULL, 0, MPI_INT, NULL, 0, MPI_INT, last, WORLD);
    MPI_Allgather(NULL, 0, MPI_INT, NULL, 0, MPI_INT, WORLD);
    MPI_Alltoall(NULL, 0, MPI_INT, NULL, 0, MPI_INT, WORLD);
    /* Two count arrays: given only one, MPICH takes the NULLs for aliased buffers. */
    MPI_Alltoallv(NULL, counts, zeros, MPI_INT, NULL, zeros, zeros, MPI_INT, WORLD);
    MPI_Reduce_scatter(NULL, NULL, zeros, MPI_INT, MPI_SUM, WORLD);
    MPI_Ibcast(NULL, 0, MPI_INT, last, WORLD, &requests[0]);
    MPI_Iallreduce(NULL, NULL, 0, MPI_INT, MPI_SUM, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);

    counts[last] = 5; /* Now all ranks but one are empty. */
    MPI_Allgatherv(rank == last ? my_ints(5) : NULL, counts[rank], MPI_INT, got, counts, zeros,
                   MPI_INT, WORLD);
    expect("allgatherv", got, 1, last, 0, 5);
    MPI_Reduce_scatter(my_ints(5), rank == last ? got : NULL, counts, MPI_INT, MPI_SUM, WORLD);
    expect_sum("reduce_scatter", got, 1, 0, size, 0, counts[rank]);
    exercise(WORLD, 3);
}

/* Arguments significant only at the root may be anything elsewhere. */
static void ignored_arguments(void)
{
    void *volatile wild = (void *)(intptr_t)24;
    int root = size - 1, counts[MAX_RANKS], places[MAX_RANKS];
    EACH_LENGTH(n)
    {
        int *mine = my_ints(n), *back = blank_ints(n), *back_v = blank_ints(n);
        if (rank == root) {
            int *blocks = blank_ints(size * n), *blocks_v = blank_ints(size * n);
            for (int who = 0; who < size; who++) {
                counts[who] = n;
                places[who] = who * n;
            }
            MPI_Gather(mine, n, MPI_INT, blocks, n, MPI_INT, root, WORLD);
            MPI_Gatherv(mine, n, MPI_INT, blocks_v, counts, places, MPI_INT, root, WORLD);
            MPI_Scatter(blocks, n, MPI_INT, back, n, MPI_INT, root, WORLD);
            MPI_Scatterv(blocks_v, counts, places, MPI_INT, back_v, n, MPI_INT, root, WORLD);
            expect_blocks("gather", blocks, 1, 0, n);
            expect_blocks("gatherv", blocks_v, 1, 0, n);
            MPI_Reduce(mine, blocks, n, MPI_INT, MPI_SUM, root, WORLD);
            expect_sum("reduce", blocks, 1, 0, size, 0, n);
        } else {
            MPI_Gather(mine, n, MPI_INT, wild, -7, MPI_DATATYPE_NULL, root, WORLD);
            MPI_Gatherv(mine, n, MPI_INT, wild, wild, wild, MPI_DATATYPE_NULL, root, WORLD);
            MPI_Scatter(wild, -7, MPI_DATATYPE_NULL, back, n, MPI_INT, root, WORLD);
            MPI_Scatterv(wild, wild, wild, MPI_DATATYPE_NULL, back_v, n, MPI_INT, root, WORLD);
            MPI_Reduce(mine, wild, n, MPI_INT, MPI_SUM, root, WORLD);
        }
        expect("scatter", back, 1, rank, 0, n);
        expect("scatterv", back_v, 1, rank, 0, n);
    }
}

static void in_place_moves(void)
{
    int root = size - 1;
    EACH_LENGTH(n)
    {
        int *data = blank_ints(size * n), *mine = fill(data + rank * n, 1, rank, 0, n);
        if (rank == root) {
            MPI_Gather(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, data, n, MPI_INT, root, WORLD);
            MPI_Scatter(data, n, MPI_INT, MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, root, WORLD);
            expect_blocks("gather", data, 1, 0, n);
        } else {
            int *back = blank_ints(n);
            MPI_Gather(mine, n, MPI_INT, NULL, 0, MPI_INT, root, WORLD);
            MPI_Scatter(NULL, 0, MPI_INT, back, n, MPI_INT, root, WORLD);
            expect("scatter", back, 1, rank, 0, n);
        }
        MPI_Allgather(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, data, n, MPI_INT, WORLD);
        expect_blocks("allgather", data, 1, 0, n);
        data = my_ints(size * n);
        MPI_Alltoall(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, data, n, MPI_INT, WORLD);
        expect_blocks("alltoall", data, 1, rank * n, n);
    }
}

static void in_place_sums(void)
{
    EACH_LENGTH(n)
    {
        int *data = my_ints(n);
        MPI_Allreduce(MPI_IN_PLACE, data, n, MPI_INT, MPI_SUM, WORLD);
        expect_sum("allreduce", data, 1, 0, size, 0, n);
        MPI_Scan(MPI_IN_PLACE, data = my_ints(n), n, MPI_INT, MPI_SUM, WORLD);
        expect_sum("scan", data, 1, 0, rank + 1, 0, n);
        MPI_Exscan(MPI_IN_PLACE, data = my_ints(n), n, MPI_INT, MPI_SUM, WORLD);
        if (rank > 0)
            expect_sum("exscan", data, 1, 0, rank, 0, n);
        data = my_ints(size * n);
        MPI_Reduce_scatter_block(MPI_IN_PLACE, data, n, MPI_INT, MPI_SUM, WORLD);
        expect_sum("reduce_scatter_block", data, 1, 0, size, rank * n, n);
        for (int root = 0; root < size; root++) {
            data = my_ints(n);
            if (rank == root) {
                MPI_Reduce(MPI_IN_PLACE, data, n, MPI_INT, MPI_SUM, root, WORLD);
                expect_sum("reduce", data, 1, 0, size, 0, n);
            } else {
                MPI_Reduce(data, NULL, n, MPI_INT, MPI_SUM, root, WORLD);
            }
        }
    }
}

const test_case arguments[] = {
    CASE(zero_counts, 1),
    CASE(ignored_arguments, 1),
    CASE(in_place_moves, 1),
    CASE(in_place_sums, 1),
    {0},
};
