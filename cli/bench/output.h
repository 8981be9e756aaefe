/* A benchmark's results as a table or as JSON, and its progress as a bar. */
#pragma once

#include "bench/results.h"

#include <stdio.h>

typedef struct {
    char text[256];
} heading;

/* The host, the ranks and the method. */
heading describe_run(const bench_results *results);
extern const char crowding_warning[];

void print_table(const bench_results *results, FILE *to);
bool write_json(const bench_results *results, FILE *to);

/* On standard error. */
void show_progress(size_t done, size_t total, const char *unit, const cell *next);
void clear_progress(void);
