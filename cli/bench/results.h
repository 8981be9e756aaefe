/* What a benchmark measured, free of MPI and of any output format. */
#pragma once

#include "core/problem.h"

enum { MOST_SIZES = 256 };

typedef enum { TUTTI, HOST, SIDES } side;

typedef struct {
    form form;
    bool overlap, strided, duplicate, alloc_mem;
    int cell_ms;
} bench_method;

typedef struct {
    collective collective;
    size_t bytes; /* of one rank's block */
    int samples;  /* of each side; 0 if the cell's buffers were too large to measure it */
    bool wrong[SIDES];
    double microseconds[SIDES];
    double overlap[SIDES]; /* the share of that time that work between start and wait can hide */
} cell;

typedef struct {
    char host[128]; /* the first line of its version */
    int ranks, nodes;
    bool crowded; /* on some node, ranks outnumber processors */
    bench_method method;
    cell *cells;
    size_t count;
} bench_results;

typedef struct {
    double geometric_mean;
    const cell *worst; /* NULL if no cell is comparable */
} bench_summary;

/* Whether the cell was measured, and both sides were right. */
bool is_comparable(const cell *c);
double speedup(const cell *of);
bench_summary summarise(const bench_results *results);

/* Sample i belongs to group i % groups. Gives the mean of the groups' medians; `scratch` has room
 * for `count` values. */
double mean_of_medians(const double *samples, size_t count, size_t groups, double *scratch);
