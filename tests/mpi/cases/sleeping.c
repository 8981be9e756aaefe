/* A collective ends on the other ranks while one that has started it makes no MPI call. The
 * sleeper wakes only once they have all ended, so a library that needs it never gets there. */
#include "cases/cases.h"
#include "core/problem.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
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

/* Through the first rank's file, which reaches the hosts of bench/cluster too. */
static atomic_int *share_counter(void)
{
    int file = rank == 0 ? memfd_create("events", 0) : -1;
    char path[64];
    CHECK(rank > 0 || ftruncate(file, sizeof(atomic_int)) == 0, "cannot make a file");
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), file);
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, WORLD);
    file = rank == 0 ? file : open(path, O_RDWR);
    atomic_int *const events =
        mmap(NULL, sizeof *events, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(events != MAP_FAILED, "cannot share %s", path);
    MPI_Barrier(WORLD);
    close(file);
    return events;
}

static void take_turns(int first_sleeper, int last_sleeper, size_t large_bytes)
{
    static const collective offloaded[] = {BARRIER, BCAST, REDUCE, ALLREDUCE, GATHER, SCATTER};
    static atomic_int *events;
    events = events ? events : share_counter();
    for (int k = 0; k < COUNT(offloaded); k++)
        for (int sleeper = first_sleeper; sleeper <= last_sleeper; sleeper++) {
            take_turn(events, offloaded[k], 2, sleeper);
            take_turn(events, offloaded[k], large_bytes / sizeof(int), sleeper);
        }
}

static void one_rank_asleep(void)
{
    take_turns(1, size - 1, MiB);
}

/* The root starts two calls, and the others receive into every other int. */
static void root_asleep(void)
{
    enum { N = 300000 };
    take_turns(ROOT, ROOT, MiB);
    atomic_int *const events = share_counter();
    const description l = describe(rank == ROOT ? PLAIN : SPACED, N);
    for (int calls = 1, before = 0; calls <= 2; calls++, before += size) {
        MPI_Request requests[2];
        int *data[2];
        if (rank != ROOT)
            await(events, before + 1);
        for (int i = 0; i < calls; i++) {
            data[i] = rank == ROOT ? my_ints(N) : blank_ints((size_t)N * l.stride);
            MPI_Ibcast(data[i], l.count, l.type, ROOT, WORLD, &requests[i]);
        }
        if (rank == ROOT) {
            ++*events;
            await(events, before + size);
        }
        MPI_Waitall(calls, requests, MPI_STATUSES_IGNORE);
        *events += rank != ROOT;
        for (int i = 0; i < calls; i++)
            expect("bcast", data[i], l.stride, ROOT, 0, N);
        MPI_Barrier(WORLD);
    }
    forget(l);
}

/* Small enough for a network card's triggers. */
static void middle_rank_asleep(void)
{
    take_turns(size / 2, size / 2, 6 * KiB);
}

const test_case sleeping[] = {
    CASE(one_rank_asleep, 2), CASE(root_asleep, 2), CASE(middle_rank_asleep, 2), {0}};
