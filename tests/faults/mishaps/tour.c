#include "mishaps.h"

#include <stdlib.h>

static int value(int from, int i)
{
    return 7 * from + i % 1000;
}

static void check_blocks(const char *call, const int *all, int ranks, int count, int first)
{
    for (int from = 0; from < ranks; from++)
        for (int i = 0; i < count; i++)
            CHECK(all[from * count + i] == value(from, first + i), "%s is wrong", call);
}

static void check_sums(const char *call, const int *sums, int ranks, int count)
{
    for (int i = 0; i < count; i++)
        CHECK(sums[i] == 7 * ranks * (ranks - 1) / 2 + ranks * value(0, i), "%s is wrong", call);
}

void tour(MPI_Comm comm, int count)
{
    int me, ranks;
    MPI_Comm_rank(comm, &me);
    MPI_Comm_size(comm, &ranks);
    const int all = ranks * count;
    int *const memory = calloc(7 * (size_t)all, sizeof *memory), *const mine = memory;
    CHECK(memory, "no memory for the tour");
    int *to = memory;
    for (int i = 0; i < all; i++)
        mine[i] = value(me, i);

    MPI_Allreduce(mine, to += all, count, MPI_INT, MPI_SUM, comm);
    check_sums("allreduce", to, ranks, count);
    MPI_Bcast(me ? to += all : mine, count, MPI_INT, 0, comm);
    check_blocks("bcast", me ? to : mine, 1, count, 0);
    MPI_Allgather(mine, count, MPI_INT, to += all, count, MPI_INT, comm);
    check_blocks("allgather", to, ranks, count, 0);
    MPI_Alltoall(mine, count, MPI_INT, to += all, count, MPI_INT, comm);
    check_blocks("alltoall", to, ranks, count, me * count);

    MPI_Request requests[2];
    MPI_Iallreduce(mine, to + all, count, MPI_INT, MPI_SUM, comm, &requests[0]);
    MPI_Igather(mine, count, MPI_INT, to + 2 * all, count, MPI_INT, 0, comm, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    check_sums("iallreduce", to + all, ranks, count);
    check_blocks("igather", to + 2 * all, me ? 0 : ranks, count, 0);
    free(memory);
}

void check_sum(MPI_Comm comm, int sum)
{
    int ranks;
    MPI_Comm_size(comm, &ranks);
    CHECK(sum == ranks * (ranks + 1) / 2, "the sum is %d", sum);
}
