/* Shared memory stays small however many requests and communicators a program keeps. */
#include "cases/calls.h"

enum { MANY = 1000, SHORT = 128 / sizeof(int), LIMIT_KIB = 32 << 10 };

static long shared_kib(void)
{
    return memory_kib("RssShmem");
}

/* Pages count once touched, so the sums run long enough to work through any ring. */
static void many_persistent(void)
{
    static MPI_Request requests[MANY];
    int *const mine = my_ints(SHORT), *const sums = blank_ints(MANY * SHORT);
    const long before = shared_kib();
    for (int i = 0; i < MANY; i++) {
        PERSISTENT_CALL(Allreduce)
        (mine, sums + i * SHORT, SHORT, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[i]);
    }
    for (int turn = 0; turn < 200; turn++) {
        MPI_Startall(MANY, requests);
        MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
    }
    check_growth(shared_kib() - before, LIMIT_KIB);
    for (int i = 0; i < MANY; i++) {
        expect_sum("sum", sums + i * SHORT, 1, 0, size, 0, SHORT);
        MPI_Request_free(&requests[i]);
    }
}

static void sum(const int *mine, int *sums, int n, MPI_Comm comm, bool blocks)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (blocks)
        MPI_Allreduce(mine, sums, n, MPI_INT, MPI_SUM, comm);
    else
        MPI_Iallreduce(mine, sums, n, MPI_INT, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void many_communicators(void)
{
    enum { LONG = 64 * KiB / sizeof(int) };
    static MPI_Comm comms[MANY];
    int *const mine = my_ints(LONG), *const sums = blank_ints(LONG);
    const long before = shared_kib();
    for (int i = 0; i < MANY; i++) {
        MPI_Comm_dup(WORLD, &comms[i]);
        sum(mine + i, sums, SHORT, comms[i], i & 1);
        expect_sum("short sum", sums, 1, 0, size, i, SHORT);
        sum(mine, sums, LONG, comms[i], i & 2);
        expect_sum("long sum", sums, 1, 0, size, 0, i % 100 ? SHORT : LONG);
    }
    check_growth(shared_kib() - before, LIMIT_KIB);
    for (int i = 0; i < MANY; i++)
        MPI_Comm_free(&comms[i]);
}

/* Rows with gaps between them may be staged, in ever larger pieces. */
static void staging_comes_back(void)
{
    enum { ROW = 1024 };
    MPI_Comm comm;
    const long before = shared_kib();
    MPI_Comm_dup(WORLD, &comm);
    for (int mib = 8; mib <= 40; mib += 16) {
        const int rows = (int)(mib * MiB / (ROW * sizeof(int)));
        int *const data = blank_ints((size_t)rows * (ROW + 1));
        int *const last = data + (size_t)(rows - 1) * (ROW + 1);
        MPI_Datatype type;
        MPI_Request request;
        MPI_Type_vector(rows, ROW, ROW + 1, MPI_INT, &type);
        MPI_Type_commit(&type);
        fill(last, 1, rank, 0, ROW);
        MPI_Ibcast(data, 1, type, 0, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect("last row", last, 1, 0, 0, ROW);
        MPI_Type_free(&type);
        release_buffers();
    }
    MPI_Comm_free(&comm);
    MPI_Barrier(WORLD);
    check_growth(shared_kib() - before, LIMIT_KIB);
}

const test_case footprint[] = {
    CASE(staging_comes_back, 2),
    CASE(many_persistent, 2),
    CASE(many_communicators, 2),
    {0},
};
