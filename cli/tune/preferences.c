#include "tune/preferences.h"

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

RECEIVER(take_like)
{
    return *(PREFERENCES->like = value) || set_error(why, "--like needs a REPORT");
}

static const command_option options[] = {
    {"output", 'o', NEEDS_VALUE, "FILE", "where the rules go; - prints them (tutti.rules)",
     take_output, NULL},
    {"time", 't', NEEDS_VALUE, "SECONDS", "the most that measuring may take (120; with --like 30)",
     take_seconds, NULL},
    {"like", 0, NEEDS_VALUE, "REPORT", "only the calls in a file from `tutti run --report=FILE`",
     take_like, NULL},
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

options_outcome take_tune_options(int argc, char **argv, tune_preferences *preferences,
                                  error_text *why)
{
    *preferences = (tune_preferences){.output = "tutti.rules"};
    const options_outcome outcome =
        take_grid_options(&tune_options, argc, argv, &preferences->grid, SIZES, why);
    if (!preferences->seconds)
        preferences->seconds = preferences->like ? 30 : 120;
    if (outcome != OPTIONS_TAKEN || !preferences->like)
        return outcome;
    tune_preferences given = {0};
    take_options(&tune_options, argc, argv, &given, why);
    set_error(why, "--like takes the sizes from the report; leave out --sizes");
    return given.grid.size_count ? OPTIONS_REFUSED : OPTIONS_TAKEN;
}
