/* A benchmark's curves. */
#pragma once

#include "bench/results.h"

#include <stdio.h>

/* One page that needs no other file: latency and speed-up by size, and the table. */
bool write_html(const bench_results *results, FILE *to);
/* The speed-up curves alone. */
bool write_svg(const bench_results *results, FILE *to);
