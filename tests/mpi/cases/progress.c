/* Collectives and the host's messages must keep each other moving. */
#include "cases/cases.h"

#include <unistd.h>

/* Rank 1 cannot reach the collective until rank 0, already inside it, has pushed a message out.
 * The spaced layout stops the receiver from fetching the data unaided. */
static void p2p_progress(void)
{
    enum { N = 1 << 20 };
    for (int round = 0; round < 8; round++) {
        description l = describe(round % 2 ? SPACED : PLAIN, N);
        int *data = blank_ints(N * l.stride), one = 1, sum = size;
        MPI_Request send = MPI_REQUEST_NULL;
        if (rank == 0)
            MPI_Isend(fill(data, l.stride, 0, 0, N), l.count, l.type, 1, 0, WORLD, &send);
        if (rank == 1) {
            usleep(5000);
            MPI_Recv(data, l.count, l.type, 0, 0, WORLD, MPI_STATUS_IGNORE);
            expect("message", data, l.stride, 0, 0, N);
        }
        if (round < 6)
            MPI_Barrier(WORLD);
        else
            MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, WORLD);
        CHECK(sum == size, "allreduce gave %d", sum);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        forget(l);
        release_buffers();
    }
}

/* Each rank in turn sits in MPI_Recv for a message that is sent only once the collective is done.
 */
static void nonblocking_progress(void)
{
    EACH_LENGTH(n)
    for (int blocked = 0; blocked < size; blocked++) {
        int waker = (blocked + 1) % size, *got = blank_ints(n);
        MPI_Request request;
        usleep(rank == blocked ? 0 : 2000);
        MPI_Iallreduce(my_ints(n), got, n, MPI_INT, MPI_SUM, WORLD, &request);
        if (rank == blocked)
            MPI_Recv(NULL, 0, MPI_INT, waker, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (rank == waker)
            MPI_Send(NULL, 0, MPI_INT, blocked, 0, WORLD);
        expect_sum("iallreduce", got, 1, 0, size, 0, n);
    }
}

static void many_in_flight(void)
{
    enum { N = 5 };
    int calls = 2000, *mine = my_ints(calls * N), *got = my_ints(calls * N);
    MPI_Request *requests = scratch(calls * sizeof *requests);
    for (int k = 0; k < calls; k++)
        if (k % 3 == 0)
            MPI_Ibcast(got + k * N, N, MPI_INT, k / 3 % size, WORLD, &requests[k]);
        else if (k % 3 == 1)
            MPI_Iallreduce(mine + k * N, got + k * N, N, MPI_INT, MPI_SUM, WORLD, &requests[k]);
        else
            MPI_Ibarrier(WORLD, &requests[k]);
    for (int k = calls - 1; k >= 0; k--) {
        MPI_Wait(&requests[k], MPI_STATUS_IGNORE);
        if (k % 3 == 0)
            expect("ibcast", got + k * N, 1, k / 3 % size, k * N, N);
        else if (k % 3 == 1)
            expect_sum("iallreduce", got + k * N, 1, 0, size, k * N, N);
    }
}

const test_case progress[] = {
    CASE(p2p_progress, 2),
    CASE(nonblocking_progress, 2),
    CASE(many_in_flight, 1),
    {0},
};
