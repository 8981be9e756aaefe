/* The options of `tutti bench`, which the command and its ranks both read. */
#pragma once

#include "bench/results.h"
#include "launch.h"
#include "options.h"

enum { MOST_SIZES = 256 };

typedef struct {
    launch_wishes launch;
    bool collectives[COLLECTIVES];
    size_t sizes[MOST_SIZES], size_count;
    bench_method method;
    bool progress, json;
    const char *json_file; /* NULL: JSON replaces the table */
} bench_wishes;

extern const option_table bench_options;

options_outcome take_bench_options(int argc, char **argv, bench_wishes *wishes, refusal *why);
