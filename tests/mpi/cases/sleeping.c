/* A collective ends on the other ranks while one that has started it makes no MPI call. The
 * sleeper wakes only once they have all ended, so a library that needs it never gets there. */
#include "call/problem.h"
#include "cases/cases.h"

#include <stdatomic.h>
#include <unistd.h>

enum { ROOT = 0 };

static void await(const atomic_int *counter, int target)
{
    while (*counter < target)
        usleep(100);
}

static void start(collective which, int *mine, int *got, int n, MPI_Request *request)
{
    if (which == REDUCE)
        MPI_Ireduce(mine, got, n, MPI_INT, MPI_SUM, ROOT, WORLD, request);
    else if (which == ALLREDUCE)
        MPI_Iallreduce(mine, got, n, MPI_INT, MPI_SUM, WORLD, request);
    else if (which == GATHER)
        MPI_Igather(mine, n, MPI_INT, got, n, MPI_INT, ROOT, WORLD, request);
    else if (which == SCATTER)
        MPI_Iscatter(mine, n, MPI_INT, got, n, MPI_INT, ROOT, WORLD, request);
    else if (which == BCAST)
        MPI_Ibcast(rank == ROOT ? mine : got, n, MPI_INT, ROOT, WORLD, request);
    else
        MPI_Ibarrier(WORLD, request);
}

static void check(collective which, const int *got, int n)
{
    if (which == ALLREDUCE || (which == REDUCE && rank == ROOT))
        expect_sum("sum", got, 1, 0, size, 0, n);
    else if (which == GATHER && rank == ROOT)
        expect_blocks("gather", got, 1, 0, n);
    else if (which == SCATTER || (which == BCAST && rank != ROOT))
        expect("copy", got, 1, ROOT, which == SCATTER ? rank * n : 0, n);
}

/* Each rank adds one to `events` in each turn: the sleeper once started, the others once ended. */
static void take_turn(atomic_int *events, collective which, int n, int sleeper)
{
    static int before;
    doing("%s of %d ints while rank %d sleeps", collective_name(which), n, sleeper);
    int *const mine = my_ints(which == SCATTER ? size * n : n);
    int *const got = blank_ints(which == GATHER ? size * n : n);
    MPI_Request request;
    MPI_Barrier(WORLD);
    if (rank != sleeper)
        await(events, before + 1);
    start(which, mine, got, n, &request);
    if (rank == sleeper) {
        ++*events;
        await(events, before + size);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    *events += rank != sleeper;
    before += size;
    check(which, got, n);
    release_buffers();
}

static void one_rank_asleep(void)
{
    static const collective offloaded[] = {BARRIER, BCAST, REDUCE, ALLREDUCE, GATHER, SCATTER};
    atomic_int *events;
    MPI_Aint bytes = sizeof *events;
    int unit;
    MPI_Win window;
    MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, WORLD, &events, &window);
    *events = 0;
    MPI_Win_shared_query(window, 0, &bytes, &unit, &events);
    for (int k = 0; k < COUNT(offloaded); k++)
        for (int sleeper = 1; sleeper < size; sleeper++) {
            take_turn(events, offloaded[k], 2, sleeper);
            take_turn(events, offloaded[k], MiB / sizeof(int), sleeper);
        }
    MPI_Win_free(&window);
}

const test_case sleeping[] = {CASE(one_rank_asleep, 2), {0}};
