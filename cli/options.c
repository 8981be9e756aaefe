#include "options.h"

#include "commands.h"

#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_OPTIONS = 32 };

/* What getopt_long returns for entry i. */
static int code_of(const option_table *table, size_t i)
{
    return table->options[i].letter ? table->options[i].letter : UCHAR_MAX + 1 + (int)i;
}

static const char *value_of(const command_option *o, int argc, char **argv)
{
    const bool follows = o->rule == MAY_HAVE_WORD && !optarg && optind < argc &&
                         (argv[optind][0] != '-' || !argv[optind][1]);
    return follows ? argv[optind++] : optarg;
}

options_outcome take_options(const option_table *table, int argc, char **argv, void *settings,
                             error_text *why)
{
    static const int has_arg[] = {[NO_VALUE] = no_argument,
                                  [NEEDS_VALUE] = required_argument,
                                  [MAY_HAVE_VALUE] = optional_argument,
                                  [MAY_HAVE_WORD] = optional_argument};
    assert(table->count <= MOST_OPTIONS);
    struct option names[MOST_OPTIONS + 2] = {{"help", no_argument, NULL, 'h'}};
    char letters[2 * MOST_OPTIONS + 4] = "+:h", *end = strchr(letters, '\0');
    for (size_t i = 0; i < table->count; i++) {
        const command_option *o = &table->options[i];
        names[i + 1] = (struct option){o->name, has_arg[o->rule], NULL, code_of(table, i)};
        if (o->letter)
            *end++ = o->letter;
        if (o->letter && o->rule == NEEDS_VALUE)
            *end++ = ':';
    }

    optind = 0;
    for (int word = 1, code; (code = getopt_long(argc, argv, letters, names, NULL)) != -1;
         word = optind) {
        if (code == 'h')
            return OPTIONS_WANT_HELP;
        if (code == ':' || code == '?') {
            set_error(why, "%.100s %s; see `tutti %s --help`", argv[word],
                      code == ':' ? "needs a value" : "is not an option", table->command);
            return OPTIONS_REFUSED;
        }
        for (size_t i = 0; i < table->count; i++) {
            const command_option *o = &table->options[i];
            if (code == code_of(table, i) && !o->take(settings, o, value_of(o, argc, argv), why))
                return OPTIONS_REFUSED;
        }
    }
    return OPTIONS_TAKEN;
}

static void print_option(const command_option *o)
{
    char words[64];
    const char letter[] = {'-', o->letter, ',', '\0'};
    if (o->rule == MAY_HAVE_VALUE)
        snprintf(words, sizeof words, "%s[=%s]", o->name, o->value_name);
    else if (o->rule == MAY_HAVE_WORD)
        snprintf(words, sizeof words, "%s [%s]", o->name, o->value_name);
    else
        snprintf(words, sizeof words, "%s %s", o->name, o->rule == NO_VALUE ? "" : o->value_name);
    printf("  %-3s --%-17s %s", o->letter ? letter : "", words, o->help);
    if (o->variable)
        printf(" (%s)", o->variable);
    putchar('\n');
}

int answer_options(const option_table *table, options_outcome outcome, const error_text *why)
{
    if (outcome == OPTIONS_REFUSED) {
        log_line("%s", why->text);
        return EXIT_USAGE;
    }
    puts(table->usage);
    for (size_t i = 0; i < table->count; i++)
        print_option(&table->options[i]);
    return EXIT_SUCCESS;
}

bool parse_count(const command_option *option, const char *text, int most, int *count,
                 error_text *why)
{
    char *end;
    const long number = strtol(text, &end, 10);
    if (*end || number < 1 || number > most)
        return set_error(why, "--%s: '%.100s' is not a number from 1 to %d", option->name, text,
                         most);
    *count = (int)number;
    return true;
}

bool take_variable(void *settings, const command_option *option, const char *value, error_text *why)
{
    (void)settings;
    if (value && !*value)
        return set_error(why, "--%s= needs a %s", option->name, option->value_name);
    return setenv(option->variable, value ? value : "1", 1) == 0 || set_error(why, "out of memory");
}
