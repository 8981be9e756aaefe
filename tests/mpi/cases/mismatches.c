/* Ranks that make different calls. On a node each case ends the job, so it runs alone. */
#include "cases/calls.h"

#include <stdio.h>
#include <unistd.h>

static int wanted;

static void end_job(MPI_Comm *comm, int *code, ...)
{
    (void)comm;
    CHECK(class_of(*code) == wanted, "the class is %d, not %d", class_of(*code), wanted);
    dprintf(STDOUT_FILENO, "rank %d got the error\n", rank);
    usleep(200000); /* A rank with wrong data has time to say so. */
    MPI_Abort(WORLD, 9);
    pause(); /* MPICH 5 may return from that */
}

/* A rank that only sends cannot see the mistake. It waits for the end. */
static void expect_error(test_call *c, int class, void (*before)(MPI_Comm))
{
    wanted = class;
    c->comm = handled_by(end_job);
    prepare_call(c);
    if (before)
        before(c->comm);
    complete_call(c);
    CHECK(!call_receives(c), "a rank that receives got no error");
    MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
}

static void stray_bcast(MPI_Comm comm)
{
    int word = 1000;
    if (rank == 0)
        MPI_Bcast(&word, 1, MPI_INT, 0, comm);
}

static void extra_bcast(void)
{
    test_call c = plain_call(ALLREDUCE, BLOCKING, INTS, 1);
    expect_error(&c, MPI_ERR_OTHER, stray_bcast);
}

/* With a rank on each node, the message lies unread. */
static void extra_bcast_goes_unseen(void)
{
    stray_bcast(WORLD);
    test_call c = plain_call(ALLREDUCE, BLOCKING, INTS, 1);
    try_call(&c);
}

static void different_collectives(void)
{
    test_call c = plain_call(rank ? ALLTOALL : ALLGATHER, BLOCKING, INTS, 1000);
    expect_error(&c, MPI_ERR_OTHER, NULL);
}

static void different_roots(void)
{
    test_call c = plain_call(GATHER, BLOCKING, INTS, 1);
    c.root = rank == size - 1;
    expect_error(&c, MPI_ERR_OTHER, NULL);
}

static void sum_lengths(int first, int others)
{
    test_call c = plain_call(ALLREDUCE, BLOCKING, INTS, rank ? others : first);
    expect_error(&c, MPI_ERR_TRUNCATE, NULL);
}

static void slightly_different_lengths(void)
{
    sum_lengths(2, 3);
}

static void very_different_lengths(void)
{
    sum_lengths(1 << 17, 2);
}

const test_case mismatches[] = {
    CASE(extra_bcast, 2),
    CASE(extra_bcast_goes_unseen, 2),
    CASE(different_collectives, 2),
    CASE(different_roots, 3),
    CASE(slightly_different_lengths, 2),
    CASE(very_different_lengths, 2),
    {0},
};
