/* Ranks that die, multiply or lose a right. */
#include "forbid.h"
#include "mishaps.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Tutti's pool is told from a host's by its size. */
static int pools_mapped(void)
{
    FILE *const maps = fopen("/proc/self/maps", "r");
    CHECK(maps, "cannot read /proc/self/maps");
    int count = 0;
    for (char line[1024], *end; fgets(line, sizeof line, maps);) {
        const size_t start = strtoul(line, &end, 16);
        count += strstr(line, "/SYSV") && strtoul(end + 1, NULL, 16) - start >= 7 * MiB * size;
    }
    fclose(maps);
    return count;
}

static void die(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)out, (void)count, (void)type;
    if (rank == size - 1)
        raise(SIGKILL);
}

void killed_in_a_collective(void)
{
    static int values[LONG];
    tour(WORLD, LONG);
    CHECK(pools_mapped(), "there is no pool");
    MPI_Op op = user_op(die, true);
    for (;;)
        MPI_Scan(MPI_IN_PLACE, values, LONG, MPI_INT, op, WORLD);
}

void aborts(void)
{
    tour(WORLD, LONG);
    CHECK(pools_mapped(), "there is no pool");
    if (rank == size - 1)
        MPI_Abort(WORLD, 7);
    tour(WORLD, LONG);
}

void forks(void)
{
    int sum = rank + 1, outcome;
    MPI_Request request;
    tour(WORLD, LONG);
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD, &request);
    const pid_t child = fork();
    if (child == 0)
        exit(pools_mapped()); /* with the destructors and the flushing of files */
    CHECK(waitpid(child, &outcome, 0) == child && !outcome, "the child kept the pool, or crashed");
    CHECK(pools_mapped(), "the parent lost the pool");
    CHECK(!system("exit 0"), "a shell failed");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_sum(WORLD, sum);
    tour(WORLD, LONG);
}

/* The arguments are the children's command. */
void spawns(void)
{
    MPI_Comm between, merged, own;
    MPI_Comm_get_parent(&between);
    const bool is_child = between != MPI_COMM_NULL;
    if (!is_child)
        MPI_Comm_spawn(arguments[0], arguments + 1, 2, MPI_INFO_NULL, 0, WORLD, &between,
                       MPI_ERRCODES_IGNORE);
    int mine = is_child, theirs;
    MPI_Allreduce(&mine, &theirs, 1, MPI_INT, MPI_MAX, between);
    CHECK(theirs == !is_child, "the other group gave %d", theirs);
    MPI_Intercomm_merge(between, is_child, &merged);
    tour(merged, MEDIUM);
    MPI_Comm_split(merged, is_child, 0, &own);
    tour(own, MEDIUM);
    MPI_Comm_free(&own);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&between);
}

/* The input is lost once a part of the result is written, so the call cannot simply begin again. */
static void sum_in_place(int way)
{
    enum { N = 4 * LONG };
    static int values[N];
    const bool to_all = way % 2;
    const void *const in = to_all || rank == 0 ? MPI_IN_PLACE : values;
    MPI_Request request = MPI_REQUEST_NULL;
    for (int i = 0; i < N; i++)
        values[i] = rank + 1 + i;
    if (way < 2 && to_all)
        MPI_Allreduce(in, values, N, MPI_INT, MPI_SUM, WORLD);
    else if (way < 2)
        MPI_Reduce(in, rank ? NULL : values, N, MPI_INT, MPI_SUM, 0, WORLD);
    else if (to_all)
        MPI_Iallreduce(in, values, N, MPI_INT, MPI_SUM, WORLD, &request);
    else
        MPI_Ireduce(in, rank ? NULL : values, N, MPI_INT, MPI_SUM, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < N && in == MPI_IN_PLACE; i++)
        CHECK(values[i] == size * (size + 1) / 2 + size * i, "sum %d in place is wrong", way);
}

/* The argument chooses the call that meets the first refusal: a sum in place, or from 4 the tour.
 */
void forbids_single_copy_midway(void)
{
    const int first = (int)strtol(arguments[0], NULL, 10);
    tour(WORLD, LONG);
    CHECK(rank != 1 || forbid_single_copy(), "cannot set a filter");
    for (int way = first; way < 4; way++)
        sum_in_place(way);
    for (int count = SHORT; count <= 10 * LONG; count *= 5)
        tour(WORLD, count);
}
