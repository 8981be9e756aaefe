/* A benchmark, not a test: what it costs one rank to build a whole plan. */
#include "choose/defaults.h"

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

/* Holds the last few steps, as a runner would. */
static void measure(collective which, int ranks, size_t bytes)
{
    const problem x = {which, ranks, .bytes = bytes, .unit = 8, .commutes = true};
    const method how = default_method(&x, &(link_model){0});
    double times[REPEATS];
    plan p = {0};
    for (int i = 0; i < REPEATS; i++) {
        plan_free(&p);
        const double start = microseconds();
        while (plan_next_round(&p, &x, &how))
            plan_retire(&p, p.end - smaller(p.end, WINDOW));
        times[i] = microseconds() - start;
    }
    qsort(times, REPEATS, sizeof *times, ascending);
    printf("%-10s %7d %5s %-26s %7zu %10.2f %7zu\n", collective_name(which), ranks,
           format_bytes(bytes).text, method_format(&how).text, p.end, times[REPEATS / 2],
           plan_footprint(&p));
    plan_free(&p);
}

int main(void)
{
    printf("%-10s %7s %5s %-26s %7s %10s %7s\n", "", "ranks", "bytes", "default", "steps",
           "median us", "heap");
    const collective some[] = {BCAST, REDUCE, ALLREDUCE, GATHER, SCATTER};
    for (size_t i = 0; i < LENGTH(some); i++) {
        measure(some[i], 2, 8);
        measure(some[i], 1000000, 8);
        measure(some[i], 1000000, MiB);
    }
    measure(ALLTOALL, 4096, KiB);
    measure(BCAST, 64, 5 * KiB * MiB);
    return 0;
}
