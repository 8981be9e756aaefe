/* The options of `tutti tune`, which the command and its ranks both read. */
#pragma once

#include "bench/grid.h"

typedef struct {
    grid grid;
    int seconds;
    const char *output;
    const char *audited, *like; /* or NULL */
} tune_preferences;

extern const option_table tune_options;

options_outcome take_tune_options(int argc, char **argv, tune_preferences *preferences,
                                  error_text *why);
