/* The options that `tutti bench` and `tutti tune` share: which ranks measure which cells. */
#pragma once

#include "bench/results.h"
#include "launch.h"
#include "options.h"

/* It comes first in a command's own settings, so that the functions below can find it. */
typedef struct {
    launch_preferences launch;
    bool collectives[COLLECTIVES];
    size_t sizes[MOST_SIZES], size_count;
    bool progress;
} grid;

typedef bool receiver(void *settings, const command_option *option, const char *value,
                      error_text *why);
receiver take_ranks, take_host, take_collectives, take_sizes, take_progress;

// clang-format off
#define GRID_OPTIONS(usual_sizes) \
    {"ranks", 'n', NEEDS_VALUE, "N", "ranks to start (one for each core)", take_ranks, NULL}, \
    {"mpi", 0, NEEDS_VALUE, "NAME", "the host MPI: openmpi, mpich or abi", take_host, NULL}, \
    {"collectives", 'c', NEEDS_VALUE, "LIST", "such as bcast,allreduce (all)", \
     take_collectives, NULL}, \
    {"sizes", 's', NEEDS_VALUE, "LIST", "bytes in a rank's block (" usual_sizes ")", take_sizes, \
     NULL}, \
    {"progress", 0, NO_VALUE, NULL, "show the progress bar even with no terminal", take_progress, \
     NULL}
// clang-format on

/* Takes all of a command's options, and fills in what the grid then lacks. */
options_outcome take_grid_options(const option_table *table, int argc, char **argv, grid *g,
                                  const char *usual_sizes, error_text *why);
