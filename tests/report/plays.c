/* plays NAME...: programs for the report, the comparison and the trace to describe. */
#include "support/job.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROOM = 4096 };
static double in[ROOM], out[ROOM];

static void add_up(int count, MPI_Comm comm)
{
    in[count - 1] = rank + count;
    MPI_Allreduce(in, out, count, MPI_DOUBLE, MPI_SUM, comm);
    CHECK(out[count - 1] == size * (size - 1) / 2.0 + size * count, "a sum went wrong");
}

/* Rank 1 is late often, and rank 0 once, for longer. */
static void causes(void)
{
    MPI_Comm solver;
    MPI_Comm_dup(WORLD, &solver);
    MPI_Comm_set_name(solver, "a \"solver\" \\ %s\n\xff\xc3\xa9");
    for (int i = 0; i < 20; i++) {
        usleep(rank == 1 ? 1000 : 0);
        MPI_Alltoall(in, 100, MPI_DOUBLE, out, 100, MPI_DOUBLE, WORLD);
    }
    usleep(rank == 0 ? 300000 : 0);
    MPI_Allreduce(in, out, 3, MPI_DOUBLE, MPI_SUM, solver); /* slow */
    MPI_Comm_free(&solver);
}

/* In such a stream most calls go untimed, but no long wait may be missed. */
static void stream(void)
{
    for (int i = 1; i <= 20000; i++) {
        if (rank == 1 && i % 2003 == 0)
            usleep(20000);
        add_up(1, WORLD);
    }
}

static void unequal(void)
{
    int counts[MAX_RANKS], places[MAX_RANKS];
    for (int i = 0; i < size; i++) {
        counts[i] = i + 1;
        places[i] = i * size;
    }
    MPI_Request request;
    MPI_Gatherv(in, rank + 1, MPI_DOUBLE, out, counts, places, MPI_DOUBLE, 0, WORLD);
    MPI_Scatter(in, 5, MPI_DOUBLE, out, 5, MPI_DOUBLE, 1, WORLD);
    MPI_Reduce_scatter(in, out, counts, MPI_INT, MPI_SUM, WORLD);
    MPI_Ibcast(out, 7, MPI_INT, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void sums(void)
{
    for (int i = 0; i < 4096; i++)
        add_up(i % 2 ? 1 : 512, WORLD);
}

static void million(void)
{
    const long before = memory_kib("VmRSS");
    for (int i = 0; i < 1250000; i++)
        MPI_Barrier(WORLD);
    MPI_Finalize();
    exit(memory_kib("VmHWM") - before < 64 << 10 ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void few(void)
{
    for (int i = 0; i < 3; i++)
        add_up(ROOM, WORLD);
}

static void idle(void)
{
    for (int i = 0; i < 30; i++)
        add_up(1, WORLD);
    usleep(1000000);
}

static void short_lived(void)
{
    for (int i = 0; i < 100; i++) {
        MPI_Comm comm;
        MPI_Comm_dup(WORLD, &comm);
        MPI_Barrier(comm);
        MPI_Comm_free(&comm);
    }
}

/* What some host gets wrong, and calls that not all ranks make. */
static void pitfalls(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int i = 0; i < 40; i++) {
        unsigned long most = rank ? 1 : ULONG_MAX;
        MPI_Scan(MPI_IN_PLACE, &most, 1, MPI_UNSIGNED_LONG, MPI_MAX, WORLD);
        CHECK(most == ULONG_MAX, "an unsigned maximum went wrong");
        uint8_t bytes[256];
        memset(bytes, 200, sizeof bytes);
        MPI_Scan(MPI_IN_PLACE, bytes, sizeof bytes, MPI_UINT8_T, MPI_SUM, WORLD);
        CHECK(bytes[0] == (uint8_t)(200 * (rank + 1)), "a narrow sum did not wrap round");
        if (rank == 0) {
            MPI_Bcast(out, 0, MPI_DOUBLE, 0, WORLD);
            CHECK(MPI_Bcast(out, 1, MPI_DOUBLE, size, WORLD), "a root that is no rank passed");
        }
        *out = rank ? -1 : i;
        MPI_Bcast(out, 1, MPI_DOUBLE, 0, WORLD);
        CHECK(*out == i, "a broadcast went wrong");
    }
}

static void steady(void)
{
    for (int i = 0; i < 100; i++) {
        usleep(rank == 0 ? 10000 : 0);
        MPI_Barrier(WORLD);
    }
}

static void integers(void)
{
    int total = 1;
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, WORLD);
    CHECK(total == size, "a sum of integers went wrong");
}

static void after_idup(void)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_idup(WORLD, &comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Reduce(in, out, 1, MPI_DOUBLE, MPI_SUM, 0, comm);
    MPI_Comm_free(&comm);
}

static void request_after_idup(void)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_idup(WORLD, &comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Ireduce(in, out, 1, MPI_DOUBLE, MPI_SUM, 0, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
}

static void end_at(int chosen, int signal_number)
{
    if (rank != chosen)
        sleep(100);
    CHECK(!chdir("/"), "the folder stayed");
    if (signal_number)
        kill(getpid(), signal_number);
    else
        MPI_Abort(WORLD, 7);
    sleep(100);
}

static void aborts(void)
{
    signal(SIGTERM, SIG_DFL);
    end_at(1, 0);
}

static void terminated(void)
{
    end_at(0, SIGTERM);
}

static void killed(void)
{
    end_at(0, SIGKILL);
}

int main(int argc, char **argv)
{
#define PLAY(name)  \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } plays[] = {PLAY(causes),
                 PLAY(stream),
                 PLAY(unequal),
                 PLAY(sums),
                 PLAY(million),
                 PLAY(few),
                 PLAY(idle),
                 PLAY(short_lived),
                 PLAY(pitfalls),
                 PLAY(steady),
                 PLAY(integers),
                 PLAY(after_idup),
                 PLAY(request_after_idup),
                 PLAY(aborts),
                 PLAY(terminated),
                 PLAY(killed)};
    MPI_Init(&argc, &argv);
    join_job();
    for (int i = 1; i < argc; i++) {
        int p = 0;
        while (p < COUNT(plays) && strcmp(argv[i], plays[p].name) != 0)
            p++;
        CHECK(p < COUNT(plays), "there is no play %s", argv[i]);
        doing("%s", argv[i]);
        plays[p].run();
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
