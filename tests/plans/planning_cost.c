/* A benchmark, not a test: what it costs one rank to choose a method and build a whole plan. */
#include "select/predict.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { REPEATS = 21, WINDOW = 64 };

static double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Holds the last few steps, as a runner would. Rank 0 is the root, and leads its node. */
static void measure(collective which, int ranks, int nodes, size_t bytes)
{
    placement *const where = placement_deal(ranks, nodes, false);
    const problem x = {which,
                       ranks,
                       .bytes = bytes,
                       .unit = 8,
                       .commutes = true,
                       .placement = where,
                       .shares_memory = true};
    candidate ranked[MOST_CANDIDATES];
    double times[REPEATS];
    plan p = {0};
    for (int i = 0; i < REPEATS; i++) {
        plan_free(&p);
        const double start = microseconds();
        rank_candidates(&x, &(link_model){.kind = LINK_FABRIC}, ranked);
        while (plan_next_round(&p, &x, &ranked[0].method))
            plan_retire(&p, p.end - smaller(p.end, WINDOW));
        times[i] = microseconds() - start;
    }
    qsort(times, REPEATS, sizeof *times, ascending);
    printf("%-10s %7d %7d %5s %7zu %10.2f %7zu  %s\n", collective_name(which), ranks, nodes,
           format_bytes(bytes).text, p.end, times[REPEATS / 2], plan_footprint(&p),
           method_format(&ranked[0].method).text);
    plan_free(&p);
    free(where);
}

int main(void)
{
    printf("%-10s %7s %7s %5s %7s %10s %7s  %s\n", "", "ranks", "nodes", "bytes", "steps",
           "median us", "heap", "default");
    const collective some[] = {BCAST, REDUCE, ALLREDUCE, GATHER, SCATTER};
    for (size_t i = 0; i < LENGTH(some); i++) {
        measure(some[i], 2, 2, 8);
        for (int nodes = 1000000; nodes >= 10000; nodes /= 100)
            for (size_t bytes = 8; bytes <= MiB; bytes = bytes == 8 ? KiB : bytes * KiB)
                measure(some[i], 1000000, nodes, bytes);
    }
    measure(ALLTOALL, 4096, 4096, 8 * KiB);
    measure(BCAST, 64, 64, 5 * KiB * MiB);
    return 0;
}
