#include "tune/preferences.h"

#include <stdlib.h>

#define SIZES "8,128,1k,8k,64k,256k,1M,4M,16M"
#define PREFERENCES ((tune_preferences *)settings)

RECEIVER(take_seconds)
{
    return parse_count(option, value, 7 * 24 * 3600, &PREFERENCES->seconds, why);
}

RECEIVER(take_output)
{
    return *(PREFERENCES->output = value) || set_error(why, "--output needs a FILE");
}

RECEIVER(take_audit)
{
    return *(PREFERENCES->audited = value) || set_error(why, "--audit needs a FILE");
}

static const command_option options[] = {
    {"output", 'o', NEEDS_VALUE, "FILE", "where the rules go; - prints them (tutti.rules)",
     take_output, NULL},
    {"time", 't', NEEDS_VALUE, "SECONDS", "the most that measuring may take (120)", take_seconds,
     NULL},
    {"audit", 0, NEEDS_VALUE, "FILE", "write nothing, but time these rules beside the best",
     take_audit, NULL},
    GRID_OPTIONS(SIZES),
};

const option_table tune_options = {
    "tune",
    "usage: tutti tune [OPTIONS]\n"
    "       mpirun -n RANKS tutti tune [OPTIONS]\n\n"
    "Times every algorithm, the node path and the host's own collective on these ranks. Writes a\n"
    "rule wherever one beats Tutti's own choice by more than the noise. Use the rules with\n"
    "`tutti run --rules FILE` or TUTTI_RULES=FILE.\n",
    options, LENGTH(options)};

static int compare_sizes(const void *left, const void *right)
{
    const size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a > b) - (a < b);
}

options_outcome take_tune_options(int argc, char **argv, tune_preferences *preferences,
                                  error_text *why)
{
    *preferences = (tune_preferences){.seconds = 120, .output = "tutti.rules"};
    grid *const g = &preferences->grid;
    const options_outcome outcome = take_grid_options(&tune_options, argc, argv, g, SIZES, why);
    qsort(g->sizes, g->size_count, sizeof *g->sizes, compare_sizes);
    size_t kept = 0;
    for (size_t i = 0; i < g->size_count; i++)
        if (!kept || g->sizes[i] != g->sizes[kept - 1])
            g->sizes[kept++] = g->sizes[i];
    g->size_count = kept;
    return outcome;
}
