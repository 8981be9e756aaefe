#include "select/open_mpi/settings.h"

#include "select/open_mpi/tuned_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

const char *look_up_in_environment(const char *component, const char *name, variable_type type)
{
    (void)type;
    char variable[128];
    snprintf(variable, sizeof variable, "OMPI_MCA_coll_%s_%s", component, name);
    return getenv(variable);
}

static size_t size_from(const char *text, size_t otherwise)
{
    size_t value;
    return text && parse_bytes(text, &value) ? value : otherwise;
}

static const char *tuned_text(const open_mpi *m, collective which, const char *ending)
{
    char name[80];
    snprintf(name, sizeof name, "%s_algorithm%s", collective_name(which), ending);
    return m->look_up("tuned", name, VARIABLE_INT);
}

static bool is_on(const char *text)
{
    static const char *const words[] = {"t", "true", "enabled", "y", "yes"};
    for (size_t i = 0; text && i < LENGTH(words); i++)
        if (!strcasecmp(text, words[i]))
            return true;
    return size_from(text, 0);
}

static bool add_forced(const open_mpi *m, const tuned_constants *all, collective which,
                       rulebook *book, error_text *why)
{
    const char *const text = tuned_text(m, which, "");
    const int number = text ? tuned_algorithm(which, text) : 0;
    if (number == 0)
        return true;
    /* Open MPI gives the chain's fan-out to every algorithm of these two. */
    const char *const fanout = which == BCAST || which == REDUCE ? "_chain_fanout" : "_tree_fanout";
    tuned_parameters given;
    given.fanout = size_from(tuned_text(m, which, fanout), 4);
    given.segment = size_from(tuned_text(m, which, "_segmentsize"), 0);
    given.requests = size_from(tuned_text(m, which, "_max_requests"), 0);
    rule forced = tuned_rule(SOURCE_TUNED_VARIABLE, 0, (bounds){0, SIZE_MAX});
    forced.preference = tuned_preference(which, number, given, all);
    return rulebook_add(book, which, &forced, why);
}

static bool add_file(const open_mpi *m, const tuned_constants *all, rulebook *book, error_text *why)
{
    const char *const name = m->look_up("tuned", "dynamic_rules_filename", VARIABLE_TEXT);
    return !name || !*name || tuned_file_read(name, all, book, why);
}

static bool add_tuned(const open_mpi *m, rulebook *book, error_text *why)
{
    tuned_constants all = {.major_version = m->major_version};
    all.bcast_radix = size_from(tuned_text(m, BCAST, "_knomial_radix"), 4);
    all.alltoall_requests = size_from(tuned_text(m, ALLTOALL, "_max_requests"), 0);
    const bool file_first = m->major_version < 5;
    bool added = !file_first || add_file(m, &all, book, why);
    for (collective which = 0; which < COLLECTIVES; which++)
        added &= add_forced(m, &all, which, book, why);
    return (file_first || add_file(m, &all, book, why)) && added;
}

static bool add_portals(const open_mpi *m, rulebook *book, error_text *why)
{
    const size_t largest = size_from(m->look_up("portals4", "max_msg_size", VARIABLE_LONG), 0);
    book->fragment = largest <= parameter_ranges[PARAMETER_FRAGMENT].most ? largest : 0;
    if (!size_from(m->look_up("portals4", "use_binomial_gather_algorithm", VARIABLE_INT), 0))
        return true;
    rule binomial = unconditional_rule(SOURCE_PORTALS_VARIABLE, 0);
    binomial.preference = (preference){PREFERENCE_METHOD, method_of(&GATHER_binomial)};
    binomial.preference.method.on_device = true;
    return rulebook_add(book, GATHER, &binomial, why);
}

bool open_mpi_rules(const open_mpi *settings_of, rulebook *book, error_text *why)
{
    const bool added =
        !is_on(settings_of->look_up("tuned", "use_dynamic_rules", VARIABLE_SWITCH)) ||
        add_tuned(settings_of, book, why);
    return add_portals(settings_of, book, why) && added;
}
