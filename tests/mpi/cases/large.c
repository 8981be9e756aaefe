/* Sizes past 32 bits. These need up to 11 GiB of memory at two ranks. */
#include "cases/cases.h"

#include <limits.h>
#include <string.h>

/* More than 2 GiB of ints. */
enum { HUGE_COUNT = (1 << 29) + 1001 };

static void huge_bcast(void)
{
    int *const data = my_ints(HUGE_COUNT);
    MPI_Bcast(data, HUGE_COUNT, MPI_INT, size - 1, WORLD);
    expect("bcast", data, 1, size - 1, 0, HUGE_COUNT);
}

static void huge_allreduce(void)
{
    int *const data = my_ints(HUGE_COUNT);
    MPI_Allreduce(MPI_IN_PLACE, data, HUGE_COUNT, MPI_INT, MPI_SUM, WORLD);
    expect_sum("allreduce", data, 1, 0, size, 0, HUGE_COUNT);
}

/* The last block begins past 2 GiB. */
static void huge_gather(void)
{
    const int n = HUGE_COUNT / (size - 1);
    int *const data = rank == 0 ? fill(blank_ints((size_t)size * n), 1, 0, 0, n) : my_ints(n);
    MPI_Gather(rank == 0 ? MPI_IN_PLACE : data, n, MPI_INT, data, n, MPI_INT, 0, WORLD);
    if (rank == 0)
        expect_blocks("gather", data, 1, 0, n);
}

static void huge_alltoall(void)
{
    const size_t n = HUGE_COUNT / size + 1000;
    int *const out = my_ints(size * n), *const in = blank_ints(size * n);
    MPI_Alltoall(out, (int)n, MPI_INT, in, (int)n, MPI_INT, WORLD);
    expect_blocks("alltoall", in, 1, rank * n, n);
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, out, (int)n, MPI_INT, WORLD);
    expect_blocks("alltoall in place", out, 1, rank * n, n);
}

static void huge_gather_between_groups(void)
{
    const size_t n = HUGE_COUNT / (size - 1) + 1;
    MPI_Comm side, inter;
    MPI_Comm_split(WORLD, rank == 0, rank, &side);
    MPI_Intercomm_create(side, 0, WORLD, rank == 0, 0, &inter);
    int *const data = rank == 0 ? blank_ints((size - 1) * n) : my_ints(n);
    MPI_Gather(rank ? data : NULL, (int)n, MPI_INT, rank ? NULL : data, (int)n, MPI_INT,
               rank ? 0 : MPI_ROOT, inter);
    for (int who = 1; rank == 0 && who < size; who++)
        expect("gather", data + (who - 1) * n, 1, who, 0, n);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&side);
}

/* The peak is the whole process's, so this case must run alone. */
static void bcast_5gib_in_bounded_memory(void)
{
    const size_t n = 5 * (KiB * MiB / sizeof(int));
    int *const data = my_ints(n);
    exercise(WORLD, 3);
    const long before = memory_kib("VmRSS");
    MPI_Bcast(data, (int)n, MPI_INT, 0, WORLD);
    const long growth = memory_kib("VmHWM") - before;
    check_growth(growth, 16 << 10);
    expect("bcast", data, 1, 0, 0, n);
}

#if MPI_VERSION >= 4
static void count_past_int_max(void)
{
    const size_t bytes = (size_t)HUGE_COUNT * sizeof(int);
    _Static_assert(HUGE_COUNT > INT_MAX / sizeof(int), "the count must not fit an int");
    int *const data = my_ints(HUGE_COUNT);
    MPI_Bcast_c(data, (MPI_Count)bytes, MPI_BYTE, 0, WORLD);
    expect("bcast", data, 1, 0, 0, HUGE_COUNT);
    memset(data, rank == size - 1 ? 0 : -1, sizeof(int));
    MPI_Allreduce_c(MPI_IN_PLACE, data, (MPI_Count)bytes, MPI_BYTE, MPI_BAND, WORLD);
    CHECK(data[0] == 0, "allreduce: the first word is %d", data[0]);
    expect("allreduce", data + 1, 1, 0, 1, HUGE_COUNT - 1);
}
#endif

const test_case large[] = {
    CASE(huge_bcast, 2),
    CASE(huge_allreduce, 2),
    CASE(huge_gather, 2),
    CASE(huge_alltoall, 2),
    CASE(huge_gather_between_groups, 2),
    CASE(bcast_5gib_in_bounded_memory, 2),
#if MPI_VERSION >= 4
    CASE(count_past_int_max, 2),
#endif
    {0},
};
