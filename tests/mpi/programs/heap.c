/* heap shared|private: buffers from MPI_Alloc_mem, and where the first two must lie. A heap of 3
 * MiB has no room for the third.
 * heap malloc|forked: buffers from malloc, of which one is older than MPI_Init. With `forked`, the
 * ranks are children of the processes that allocated it. */
#include "support/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { INTS = 300007 };

static bool is_in_system_v_memory(const void *block)
{
    char line[512];
    bool found = false;
    FILE *const maps = fopen("/proc/self/maps", "r");
    for (uintptr_t from, to; maps && fgets(line, sizeof line, maps);)
        if (sscanf(line, "%lx-%lx", &from, &to) == 2 && (uintptr_t)block - from < to - from)
            found = strstr(line, "/SYSV");
    fclose(maps);
    return found;
}

/* Neither the pool nor any host has a segment as long as a heap's first. */
static int heaps_in_reach(void)
{
    char line[512];
    int count = 0;
    FILE *const maps = fopen("/proc/self/maps", "r");
    for (uintptr_t from, to; maps && fgets(line, sizeof line, maps);)
        count += sscanf(line, "%lx-%lx", &from, &to) == 2 && to - from == 64 * MiB &&
                 strstr(line, "/SYSV");
    fclose(maps);
    return count;
}

static int *new_ints(bool shared)
{
    int *ints;
    MPI_Alloc_mem(INTS * sizeof(int), MPI_INFO_NULL, &ints);
    CHECK(is_in_system_v_memory(ints) == shared, "a buffer lies in the wrong memory");
    return ints;
}

static void sum(int *in, int *out)
{
    for (int i = 0; i < INTS; i++)
        in[i] = i + rank;
    MPI_Allreduce(in == out ? MPI_IN_PLACE : in, out, INTS, MPI_INT, MPI_SUM, WORLD);
    for (int i = 0; i < INTS; i++)
        CHECK(out[i] == size * i + size * (size - 1) / 2, "element %d is %d", i, out[i]);
}

static void fork_and_overwrite(int *ints)
{
    const int first = ints[0], last = ints[INTS - 1];
    const pid_t child = fork();
    if (!child) {
        const bool has_copy = ints[0] == first && ints[INTS - 1] == last;
        memset(ints, 0xff, INTS * sizeof(int));
        _exit(!has_copy);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && !status, "a child lacks its parent's data");
    CHECK(ints[0] == first && ints[INTS - 1] == last, "a child has overwritten its parent's data");
}

static int use_malloc(bool forks)
{
    int *const early = allocate(2 * sizeof(int) * INTS), status = 1;
    const pid_t child = forks ? fork() : 0;
    if (child)
        return waitpid(child, &status, 0) != child || status;
    MPI_Init(NULL, NULL);
    join_job();
    int *const late = allocate(INTS * sizeof(int));
    CHECK(is_in_system_v_memory(late) == !forks, "a buffer lies in the wrong memory");
    sum(early, early + INTS);
    sum(late, late);
    CHECK(heaps_in_reach() == (forks ? 0 : size), "%d heaps are attached", heaps_in_reach());
    fork_and_overwrite(late);
    MPI_Finalize();
    free(early);
    free(late);
    return 0;
}

int main(int argc, char **argv)
{
    if (!strcmp(argv[1], "malloc") || !strcmp(argv[1], "forked"))
        return use_malloc(!strcmp(argv[1], "forked"));
    MPI_Init(&argc, &argv);
    join_job();
    const bool shared = !strcmp(argv[1], "shared");
    for (int round = 0; round < 3; round++) {
        int *const in = new_ints(shared), *const out = new_ints(shared);
        int *const extra = new_ints(false);
        sum(in, out);
        fork_and_overwrite(out);
        sum(in, in);
        sum(rank ? in : extra, out);
        MPI_Free_mem(in);
        MPI_Free_mem(extra);
        MPI_Free_mem(out);
    }
    int *const kept = new_ints(shared);
    MPI_Finalize();
    if (shared)
        memset(kept, 0, INTS * sizeof(int));
    return 0;
}
