/* Options as a table, from which both getopt_long's list and the text of --help are made. */
#pragma once

#include "base/text.h"

#include <getopt.h>

/* With MAY_HAVE_VALUE it must follow an equals sign; with MAY_HAVE_WORD it may be the next word. */
typedef enum { NO_VALUE, NEEDS_VALUE, MAY_HAVE_VALUE, MAY_HAVE_WORD } value_rule;

typedef struct command_option {
    const char *name;
    char letter; /* or 0 */
    value_rule rule;
    const char *value_name, *help;
    /* `value` is NULL where none was given. */
    bool (*take)(void *settings, const struct command_option *option, const char *value,
                 error_text *why);
    const char *variable; /* for options that stand for an environment variable */
} command_option;

typedef struct {
    const char *command, *usage; /* usage: all that --help prints above the options */
    const command_option *options;
    size_t count;
} option_table;

/* Begins a `take` function. Few need all of its parameters. */
#define RECEIVER(name)                                                                     \
    static bool name(void *settings, __attribute__((unused)) const command_option *option, \
                     __attribute__((unused)) const char *value,                            \
                     __attribute__((unused)) error_text *why)

typedef enum { OPTIONS_TAKEN, OPTIONS_WANT_HELP, OPTIONS_REFUSED } options_outcome;

/* Stops at the first word that is not an option, and leaves its index in `optind`. */
options_outcome take_options(const option_table *table, int argc, char **argv, void *settings,
                             error_text *why);
/* Prints the help or the error, and returns the exit status that goes with it. */
int answer_options(const option_table *table, options_outcome outcome, const error_text *why);

bool parse_count(const command_option *option, const char *text, int most, int *count,
                 error_text *why);
/* Sets the option's variable. Its value is checked by whoever reads that. */
bool take_variable(void *settings, const command_option *option, const char *value,
                   error_text *why);
