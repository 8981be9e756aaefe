/* Collectives between groups, and beside the program's own messages. */
#include "cases/cases.h"

/* World ranks below `cut` face the others. The two sides send blocks of different lengths. */
static void exercise_intercomm(int cut, int n)
{
    int low = rank < cut, first = low ? cut : 0, end = low ? size : cut;
    int sent = low ? n : n + 1, taken = low ? n + 1 : n;
    int root = !low ? cut - 1 : rank == cut - 1 ? MPI_ROOT : MPI_PROC_NULL;
    int *mine = my_ints(n + 1), *got = my_ints(n), *blocks = blank_ints(size * (n + 1));
    MPI_Comm side, inter;
    MPI_Comm_split(WORLD, low, rank, &side);
    MPI_Intercomm_create(side, 0, WORLD, first, 5, &inter);

    MPI_Bcast(got, n, MPI_INT, root, inter);
    expect("bcast", got, 1, low ? rank : cut - 1, 0, n);
    MPI_Reduce(mine, got, n, MPI_INT, MPI_SUM, root, inter);
    MPI_Gather(mine, n, MPI_INT, blocks, n, MPI_INT, root, inter);
    if (root == MPI_ROOT) {
        expect_sum("reduce", got, 1, first, end, 0, n);
        for (int who = first; who < end; who++)
            expect("gather", blocks + (who - first) * n, 1, who, 0, n);
    }
    MPI_Allreduce(mine, got = blank_ints(n), n, MPI_INT, MPI_SUM, inter);
    expect_sum("allreduce", got, 1, first, end, 0, n);
    MPI_Allgather(mine, sent, MPI_INT, blocks, taken, MPI_INT, inter);
    for (int who = first; who < end; who++)
        expect("allgather", blocks + (who - first) * taken, 1, who, 0, taken);
    MPI_Barrier(inter);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&side);
    release_buffers();
}

static void intercomm_unequal(void)
{
    for (int cut = 1; cut < size; cut++)
        EACH_LENGTH(n)
    exercise_intercomm(cut, n);
}

/* A library's own messages must be invisible to the user's wildcard receives and probes. */
static void wildcard_isolation(void)
{
    int got = -1, seen, sum, one = 1;
    MPI_Request receive, request;
    MPI_Status status;
    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &receive);
    EACH_LENGTH(n)
    exercise(WORLD, n);
    MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, WORLD, &request);
    for (int done = 0; !done; MPI_Test(&request, &done, MPI_STATUS_IGNORE)) {
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &seen, MPI_STATUS_IGNORE);
        CHECK(!seen, "a probe saw a collective's message");
    }
    CHECK(sum == size, "iallreduce gave %d", sum);
    MPI_Barrier(WORLD);
    MPI_Send(&rank, 1, MPI_INT, (rank + 1) % size, 42, WORLD);
    MPI_Wait(&receive, &status);
    CHECK(status.MPI_TAG == 42 && got == (rank + size - 1) % size,
          "the wildcard receive took %d with tag %d", got, status.MPI_TAG);
}

/* Three groupings take turns. Now and then one rank frees a communicator late. */
static void made_again_and_again(void)
{
    MPI_Comm late = MPI_COMM_NULL;
    for (int cycle = 0; cycle < 90; cycle++) {
        MPI_Comm comm;
        int ranks, share, colour = cycle % 3 < 2 ? 0 : rank ? rank % 2 : MPI_UNDEFINED;
        MPI_Comm_split(WORLD, colour, cycle % 3 ? -rank : rank, &comm);
        if (late != MPI_COMM_NULL && cycle % 3 == 0)
            MPI_Comm_free(&late);
        MPI_Barrier(WORLD);
        if (comm == MPI_COMM_NULL)
            continue;
        MPI_Comm_size(comm, &ranks);
        int *const parts = blank_ints(ranks);
        for (int i = 0; i < ranks; i++)
            parts[i] = cycle;
        MPI_Reduce_scatter_block(parts, &share, 1, MPI_INT, MPI_SUM, comm);
        CHECK(share == cycle * ranks, "cycle %d gave %d", cycle, share);
        if (cycle % 21 == 0 && rank == size - 1)
            late = comm;
        else
            MPI_Comm_free(&comm);
    }
}

/* The report holds on to a freed communicator's context until the world has made more calls. */
static void copied_at_leisure(void)
{
    MPI_Comm comm, late = MPI_COMM_NULL;
    for (int cycle = 0, share, found; cycle < 14; cycle++) {
        MPI_Comm_dup(WORLD, &comm);
        if (late != MPI_COMM_NULL)
            MPI_Comm_free(&late);
        MPI_Reduce_scatter_block(my_ints(size), &share, 1, MPI_INT, MPI_SUM, comm);
        expect_sum("share", &share, 1, 0, size, rank, 1);
        if (cycle == 3 && rank == 0)
            late = comm;
        else
            MPI_Comm_free(&comm);
        for (int i = 0; i < 2000; i++) {
            MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &found, MPI_STATUS_IGNORE);
            MPI_Barrier(WORLD);
        }
    }
}

/* Hosts buffer a short broadcast, so its root may make it before a copy, and the others after. */
static void copies_cross_a_bcast(void)
{
    for (int cycle = 0; cycle < 6; cycle++) {
        MPI_Comm comm;
        int told = rank ? -1 : cycle;
        if (rank == 0)
            MPI_Bcast(&told, 1, MPI_INT, 0, WORLD);
        MPI_Comm_dup(WORLD, &comm);
        if (rank > 0)
            MPI_Bcast(&told, 1, MPI_INT, 0, WORLD);
        CHECK(told == cycle, "the broadcast gave %d", told);
        MPI_Comm_free(&comm);
    }
}

/* MPI wants all ranks in place or none. The calls are enough to try every way of copying. */
static void one_rank_in_place(void)
{
    enum { N = 200000 };
    for (int call = 0; size == 2 && call < 60; call++) {
        int *const mine = my_ints((size_t)size * N), *const got =
                                                         rank ? blank_ints((size_t)size * N) : mine;
        MPI_Alltoall(rank ? mine : MPI_IN_PLACE, N, MPI_INT, got, N, MPI_INT, WORLD);
        expect_blocks("alltoall", got, 1, (size_t)rank * N, N);
        release_buffers();
    }
}

const test_case communicators[] = {
    CASE(copies_cross_a_bcast, 2),
    CASE(one_rank_in_place, 2),
    CASE(made_again_and_again, 1),
    CASE(copied_at_leisure, 1),
    CASE(intercomm_unequal, 2),
    CASE(wildcard_isolation, 1),
    {0},
};
