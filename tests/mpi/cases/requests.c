/* The requests of collectives are real ones, which mix with the host's in every call. */
#include "cases/cases.h"

/* An allreduce, a receive, a persistent broadcast, a null request, a send and a barrier. */
enum { REQUESTS = 6, ACTIVE = 5, KEPT = 2, RECEIVE = 1, TAG = 7 };

typedef enum {
    WAIT,
    WAITALL,
    WAITANY,
    WAITSOME,
    TEST,
    TESTALL,
    TESTANY,
    TESTSOME,
    GET_STATUS,
    WAYS
} way;

/* Makes one call, stores the places of the requests that it completed, and returns how many. */
static int complete_some(way how, int turn, MPI_Request *r, int *places, MPI_Status *statuses)
{
    int flag = 1, count = 1;
    places[0] = REQUESTS - 1 - turn % REQUESTS;
    MPI_Request *const one = &r[places[0]];
    if (how == GET_STATUS)
        MPI_Request_get_status(*one, &flag, statuses);
    if (how == WAIT || (how == GET_STATUS && flag))
        MPI_Wait(one, statuses);
    else if (how == TEST)
        MPI_Test(one, &flag, statuses);
    else if (how == WAITANY)
        MPI_Waitany(REQUESTS, r, places, statuses);
    else if (how == TESTANY)
        MPI_Testany(REQUESTS, r, places, &flag, statuses);
    else if (how == WAITSOME)
        MPI_Waitsome(REQUESTS, r, &count, places, statuses);
    else if (how == TESTSOME)
        MPI_Testsome(REQUESTS, r, &count, places, statuses);
    else if (how == WAITALL)
        MPI_Waitall(REQUESTS, r, statuses);
    else if (how == TESTALL)
        MPI_Testall(REQUESTS, r, &flag, statuses);
    if (how == WAITALL || how == TESTALL)
        for (count = 0; count < REQUESTS; count++)
            places[count] = count;
    CHECK(count != MPI_UNDEFINED && (!flag || places[0] != MPI_UNDEFINED),
          "way %u saw no active request", how);
    return flag ? count : 0;
}

static void complete_all(way how, MPI_Request *r)
{
    bool ended[REQUESTS] = {[3] = true};
    for (int left = ACTIVE, turn = 0; left > 0; turn++) {
        int places[REQUESTS];
        MPI_Status statuses[REQUESTS];
        const int count = complete_some(how, turn, r, places, statuses);
        for (int k = 0; k < count; k++) {
            if (ended[places[k]])
                continue;
            ended[places[k]] = true;
            left--;
            CHECK(places[k] != RECEIVE || statuses[k].MPI_TAG == TAG, "way %u lost a status", how);
            CHECK((r[places[k]] == MPI_REQUEST_NULL) == (places[k] != KEPT),
                  "way %u left request %d wrong", how, places[k]);
        }
    }
}

static void mixed_in_every_wait_and_test(void)
{
    EACH_LENGTH(n)
    {
        int *const copy = blank_ints(n), root = size - 1, left = (rank + size - 1) % size;
        MPI_Request r[REQUESTS] = {[3] = MPI_REQUEST_NULL};
        PERSISTENT_CALL(Bcast)(copy, n, MPI_INT, root, WORLD, MPI_INFO_NULL, &r[KEPT]);
        for (way how = 0; how < WAYS; how++) {
            int *const mine = fill(blank_ints(n), 1, rank, how, n), *const sums = blank_ints(n),
                       *const message = blank_ints(n);
            fill(copy, 1, rank, how, n);
            MPI_Iallreduce(mine, sums, n, MPI_INT, MPI_SUM, WORLD, &r[0]);
            MPI_Irecv(message, n, MPI_INT, left, TAG, WORLD, &r[RECEIVE]);
            MPI_Start(&r[KEPT]);
            MPI_Isend(mine, n, MPI_INT, (rank + 1) % size, TAG, WORLD, &r[4]);
            MPI_Ibarrier(WORLD, &r[5]);
            complete_all(how, r);
            expect_sum("iallreduce", sums, 1, 0, size, how, n);
            expect("message", message, 1, left, how, n);
            expect("persistent bcast", copy, 1, root, how, n);
        }
        MPI_Request_free(&r[KEPT]);
    }
}

static void inactive_persistent_request(void)
{
    int one = 1, sum = BLANK, flag, place;
    MPI_Request request;
    PERSISTENT_CALL(Allreduce)(&one, &sum, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    MPI_Waitany(1, &request, &place, MPI_STATUS_IGNORE);
    CHECK(flag && place == MPI_UNDEFINED && sum == BLANK, "a request ran without a start");
    MPI_Request_free(&request);
    CHECK(request == MPI_REQUEST_NULL, "a freed request is not null");

    /* The handle may now name an ordinary request. */
    MPI_Recv_init(&sum, 1, MPI_INT, rank, TAG, WORLD, &request);
    MPI_Start(&request);
    MPI_Send(&one, 1, MPI_INT, rank, TAG, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(sum == 1, "a persistent receive got %d", sum);
    MPI_Request_free(&request);
}

/* The type and the operation are freed before the first start. */
static void buffers_are_read_at_each_start(void)
{
    EACH_LENGTH(n)
    {
        int *const mine = blank_ints(2 * n), *const sums = blank_ints(2 * n);
        int *const blocks = blank_ints(size * n), *const message = blank_ints(n);
        const int left = (rank + size - 1) % size;
        const description spaced = describe(SPACED, n);
        MPI_Op add = user_op(add_spaced_ints, true);
        MPI_Request r[4];
        MPI_Recv_init(message, n, MPI_INT, left, TAG, WORLD, &r[0]);
        PERSISTENT_CALL(Allreduce)(mine, sums, n, spaced.type, add, WORLD, MPI_INFO_NULL, &r[1]);
        MPI_Send_init(mine, n, spaced.type, (rank + 1) % size, TAG, WORLD, &r[2]);
        PERSISTENT_CALL(Allgather)
        (mine, n, spaced.type, blocks, n, MPI_INT, WORLD, MPI_INFO_NULL, &r[3]);
        forget(spaced);
        MPI_Op_free(&add);
        for (int start = 0; start < 4; start++) {
            fill(mine, 2, rank, start, n);
            MPI_Startall(COUNT(r), r);
            MPI_Waitall(COUNT(r), r, MPI_STATUSES_IGNORE);
            expect("message", message, 1, left, start, n);
            expect_sum("allreduce", sums, 2, 0, size, start, n);
            expect_blocks("allgather", blocks, 1, start, n);
        }
        for (int k = 0; k < COUNT(r); k++)
            MPI_Request_free(&r[k]);
    }
}

/* MPI lets ranks start persistent collectives in different orders, on one communicator too. */
static void starts_in_crossed_orders(void)
{
    enum { CALLS = 3 };
    EACH_LENGTH(n)
    {
        int *const mine = my_ints(CALLS * n), *const sums = blank_ints(CALLS * n);
        MPI_Request r[CALLS];
        for (int k = 0; k < CALLS; k++)
            PERSISTENT_CALL(Allreduce)
        (mine + k * n, sums + k * n, n, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &r[k]);
        for (int k = 0; k < CALLS; k++)
            MPI_Start(&r[(k + rank) % CALLS]);
        MPI_Waitall(CALLS, r, MPI_STATUSES_IGNORE);
        expect_sum("allreduce", sums, 1, 0, size, 0, CALLS * n);
        for (int k = 0; k < CALLS; k++)
            MPI_Request_free(&r[k]);
    }
}

static void communicators_in_crossed_orders(void)
{
    enum { COMMS = 3, CALLS = 12 };
    MPI_Comm comms[COMMS];
    for (int c = 0; c < COMMS; c++) {
        MPI_Comm_dup(WORLD, &comms[c]);
        MPI_Barrier(comms[c]);
    }
    for (int n = 1; n <= 10000; n *= 100) {
        int *const mine = my_ints(COMMS * CALLS * n), *const sums = blank_ints(COMMS * CALLS * n);
        MPI_Request r[COMMS * CALLS];
        for (int i = 0; i < COUNT(r); i++) {
            const int k = (i + rank * CALLS) % COUNT(r);
            MPI_Iallreduce(mine + k * n, sums + k * n, n, MPI_INT, MPI_SUM, comms[k / CALLS],
                           &r[k]);
        }
        MPI_Waitall(COUNT(r), r, MPI_STATUSES_IGNORE);
        expect_sum("iallreduce", sums, 1, 0, size, 0, COMMS * CALLS * n);
    }
    for (int c = 0; c < COMMS; c++)
        MPI_Comm_free(&comms[c]);
}

/* Rank 1 starts only after rank 0's call has returned, on a communicator never used before. */
static void first_call_does_not_block(void)
{
    int *const sums = blank_ints(3);
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &comm);
    if (rank == 1)
        MPI_Recv(NULL, 0, MPI_INT, 0, TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Iallreduce(my_ints(3), sums, 3, MPI_INT, MPI_SUM, comm, &request);
    if (rank == 0)
        MPI_Send(NULL, 0, MPI_INT, 1, TAG, WORLD);
    exercise(comm, 3);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_sum("iallreduce", sums, 1, 0, size, 0, 3);
    MPI_Comm_free(&comm);
}

const test_case requests[] = {
    CASE(mixed_in_every_wait_and_test, 1),
    CASE(inactive_persistent_request, 1),
    CASE(buffers_are_read_at_each_start, 1),
    CASE(starts_in_crossed_orders, 1),
    CASE(communicators_in_crossed_orders, 1),
    CASE(first_call_does_not_block, 2),
    {0},
};
