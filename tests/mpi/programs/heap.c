/* heap shared|private: buffers from MPI_Alloc_mem, and where the first two must lie. A heap of 3
 * MiB has no room for the third. */
#include "support/job.h"

#include <stdio.h>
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

int main(int argc, char **argv)
{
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
