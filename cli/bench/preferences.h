/* The options of `tutti bench`, which the command and its ranks both read. */
#pragma once

#include "bench/grid.h"

typedef enum { AS_JSON, AS_HTML, AS_SVG, FILE_FORMATS } file_format;

typedef struct {
    grid grid;
    bench_method method;
    const char *files[FILE_FORMATS]; /* NULL: none; "-" replaces the table */
} bench_preferences;

extern const option_table bench_options;

options_outcome take_bench_options(int argc, char **argv, bench_preferences *preferences,
                                   error_text *why);
