#include "bench/results.h"

#include <math.h>
#include <stdlib.h>

bool is_comparable(const cell *c)
{
    return c->samples && !c->wrong[TUTTI] && !c->wrong[HOST];
}

double speedup(const cell *of)
{
    return of->microseconds[HOST] / of->microseconds[TUTTI];
}

bench_summary summarise(const bench_results *results)
{
    const cell *worst = NULL;
    double sum = 0, measured = 0;
    for (size_t i = 0; i < results->count; i++) {
        const cell *c = &results->cells[i];
        if (!is_comparable(c))
            continue;
        sum += log(speedup(c));
        measured++;
        if (!worst || speedup(c) < speedup(worst))
            worst = c;
    }
    return (bench_summary){worst ? exp(sum / measured) : 0, worst};
}

static int compare_doubles(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double mean_of_medians(const double *samples, size_t count, size_t groups, double *scratch)
{
    double sum = 0;
    for (size_t group = 0; group < groups; group++) {
        size_t members = 0;
        for (size_t i = group; i < count; i += groups)
            scratch[members++] = samples[i];
        qsort(scratch, members, sizeof *scratch, compare_doubles);
        sum += (scratch[(members - 1) / 2] + scratch[members / 2]) / 2;
    }
    return sum / (double)groups;
}
