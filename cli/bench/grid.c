#include "bench/grid.h"

#include <stdio.h>
#include <string.h>

static bool take_list(grid *preferences, const char *list,
                      bool (*take)(grid *, const char *, error_text *), error_text *why)
{
    for (;; list++) {
        char item[100];
        const size_t length = strcspn(list, ",");
        snprintf(item, sizeof item, "%.*s", (int)smaller(length, sizeof item), list);
        if (!take(preferences, item, why))
            return false;
        list += length;
        if (!*list)
            return true;
    }
}

static bool add_collective(grid *preferences, const char *name, error_text *why)
{
    const collective which = collective_named(name);
    if (which < COLLECTIVES)
        return preferences->collectives[which] = true;
    set_error(why, "--collectives: '%s' is not one of", name);
    for (collective c = 0; c < COLLECTIVES; c++)
        append_error(why, "%s %s", c ? "," : "", collective_name(c));
    return false;
}

static bool add_size(grid *preferences, const char *text, error_text *why)
{
    size_t bytes;
    if (!parse_bytes(text, &bytes) || !bytes || bytes % sizeof(double) || bytes > 8192 * MiB)
        return set_error(why, "--sizes: '%s' is not a multiple of 8 from 8 to 8G, such as 64k",
                         text);
    if (preferences->size_count == MOST_SIZES)
        return set_error(why, "--sizes: there are more than %d", MOST_SIZES);
    preferences->sizes[preferences->size_count++] = bytes;
    return true;
}

bool take_ranks(void *settings, const command_option *option, const char *value, error_text *why)
{
    return parse_count(option, value, MOST_RANKS, &((grid *)settings)->launch.ranks, why);
}

bool take_host(void *settings, const command_option *option, const char *value, error_text *why)
{
    (void)option;
    return (((grid *)settings)->launch.host = host_named(value, why));
}

bool take_collectives(void *settings, const command_option *option, const char *value,
                      error_text *why)
{
    (void)option;
    return take_list((grid *)settings, value, add_collective, why);
}

bool take_sizes(void *settings, const command_option *option, const char *value, error_text *why)
{
    (void)option;
    return take_list((grid *)settings, value, add_size, why);
}

bool take_progress(void *settings, const command_option *option, const char *value, error_text *why)
{
    (void)option, (void)value, (void)why;
    return ((grid *)settings)->progress = true;
}

options_outcome take_grid_options(const option_table *table, int argc, char **argv, grid *g,
                                  const char *usual_sizes, error_text *why)
{
    const options_outcome outcome = take_options(table, argc, argv, g, why);
    if (outcome != OPTIONS_TAKEN)
        return outcome;
    if (optind < argc) {
        set_error(why, "%.100s is not an option; see `tutti %s --help`", argv[optind],
                  table->command);
        return OPTIONS_REFUSED;
    }
    if (!g->size_count)
        take_list(g, usual_sizes, add_size, why);
    if (!memchr(g->collectives, true, sizeof g->collectives))
        for (collective c = 0; c < COLLECTIVES; c++)
            g->collectives[c] = true;
    return OPTIONS_TAKEN;
}
