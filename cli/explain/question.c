#include "explain/question.h"

#include "base/environment.h"
#include "diagnostics/names.h"
#include "launch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define ASKED ((question *)settings)

RECEIVER(take_ranks)
{
    return parse_count(option, value, MOST_RANKS, &ASKED->ranks, why);
}

RECEIVER(take_nodes)
{
    return parse_count(option, value, MOST_RANKS, &ASKED->nodes, why);
}

RECEIVER(take_bytes)
{
    return (parse_bytes(value, &ASKED->bytes) && ASKED->bytes <= MiB * MiB) ||
           set_error(why, "--bytes: '%.100s' is not a size up to 1T, such as 64k", value);
}

RECEIVER(take_root)
{
    ASKED->root = 0;
    return !strcmp(value, "0") || parse_count(option, value, MOST_RANKS, &ASKED->root, why) ||
           set_error(why, "--root: '%.100s' is not a rank", value);
}

RECEIVER(take_form)
{
    ASKED->form = 0;
    while (ASKED->form < FORMS && strcasecmp(value, form_name(ASKED->form)) != 0)
        ASKED->form++;
    return ASKED->form < FORMS ||
           set_error(why, "--form: '%.100s' is not blocking, nonblocking or persistent", value);
}

RECEIVER(take_round_robin)
{
    return ASKED->round_robin = true;
}

RECEIVER(take_in_place)
{
    return ASKED->in_place = true;
}

RECEIVER(take_ordered)
{
    return ASKED->ordered = true;
}

RECEIVER(take_algorithm)
{
    return (ASKED->algorithm = value);
}

RECEIVER(take_svg)
{
    return *(ASKED->svg = value ? value : "tutti-explain.svg") ||
           set_error(why, "--svg= needs a FILE");
}

static const command_option options[] = {
    {"ranks", 'n', NEEDS_VALUE, "N", "ranks in the communicator (8)", take_ranks, NULL},
    {"nodes", 0, NEEDS_VALUE, "N", "nodes that they are spread over (1)", take_nodes, NULL},
    {"bytes", 's', NEEDS_VALUE, "SIZE", "bytes in a rank's block (1k)", take_bytes, NULL},
    {"root", 0, NEEDS_VALUE, "RANK", "the root (0)", take_root, NULL},
    {"form", 0, NEEDS_VALUE, "FORM", "blocking, nonblocking or persistent (as the name says)",
     take_form, NULL},
    {"round-robin", 0, NO_VALUE, NULL, "deal the ranks to the nodes in turn, not in runs",
     take_round_robin, NULL},
    {"in-place", 0, NO_VALUE, NULL, "with MPI_IN_PLACE", take_in_place, NULL},
    {"noncommutative", 0, NO_VALUE, NULL, "with an operation that does not commute", take_ordered,
     NULL},
    {"algorithm", 'a', NEEDS_VALUE, "CHOICE", "force one, such as chain:fanout=2", take_algorithm,
     NULL},
    {"rules", 0, NEEDS_VALUE, "FILE", "a rules file", take_variable, "TUTTI_RULES"},
    {"link", 0, NEEDS_VALUE, "LINK", "such as fabric or tcp:bandwidth=1Gbit", take_variable,
     "TUTTI_LINK"},
    {"reproducible", 0, NO_VALUE, NULL, "as with `tutti run`", take_variable, "TUTTI_REPRODUCIBLE"},
    {"svg", 0, MAY_HAVE_WORD, "FILE", "draw the schedule; - prints it (tutti-explain.svg)",
     take_svg, NULL},
};

const option_table explain_options = {
    "explain",
    "usage: tutti explain COLLECTIVE [OPTIONS]\n"
    "       tutti explain bcast --ranks 64 --nodes 8 --bytes 1M\n"
    "       tutti explain MPI_Iallreduce\n\n"
    "Says which algorithm a call would take and by which rule, with its rounds, bytes\n"
    "and predicted time beside the runners-up. It starts no job, and follows the TUTTI_ and\n"
    "OMPI_MCA_ variables of its environment.\n",
    options, LENGTH(options)};

/* Whether the name is a function's, with or without its "MPI_" and a large count's "_c". */
static bool names_function(const char *name, collective which, form shape)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "?(MPI?(X)_)%s?(_c)",
             function_name(which, shape).text + strlen("MPI_"));
    return text_matches(name, pattern);
}

static bool read_name(question *q, const char *name, error_text *why)
{
    for (q->collective = 0; q->collective < COLLECTIVES; q->collective++)
        for (form shape = 0; shape < FORMS; shape++) {
            if (!names_function(name, q->collective, shape))
                continue;
            if (q->form == FORMS)
                q->form = shape;
            return shape == BLOCKING || shape == q->form ||
                   set_error(why, "%s is %s, but --form says %s", name, form_name(shape),
                             form_name(q->form));
        }
    return parse_collective(name, &q->collective, why);
}

static bool makes_sense(question *q, const char *name, error_text *why)
{
    if (!name)
        return set_error(why, "name a collective, such as bcast; see `tutti explain --help`");
    if (!read_name(q, name, why))
        return false;
    if (q->nodes > q->ranks)
        return set_error(why, "%d ranks cannot fill %d nodes", q->ranks, q->nodes);
    if (q->root >= q->ranks)
        return set_error(why, "root %d is not one of %d ranks", q->root, q->ranks);
    if (q->root && !collective_has_root(q->collective))
        return set_error(why, "%s has no root", name);
    if (q->ordered && !collective_reduces(q->collective))
        return set_error(why, "%s has no operation", name);
    if (q->in_place && !takes_in_place(q->collective))
        return set_error(why, "%s has no MPI_IN_PLACE", name);
    if (q->collective == BARRIER)
        q->bytes = 0;
    return !q->algorithm || preference_parse(q->collective, q->algorithm, &q->forced, why);
}

options_outcome take_question(int argc, char **argv, question *q, error_text *why)
{
    *q = (question){.form = FORMS, .ranks = 8, .nodes = 1, .bytes = KiB};
    options_outcome outcome = take_options(&explain_options, argc, argv, q, why);
    const int at = optind;
    const char *const name = at < argc ? argv[at] : NULL;
    if (outcome == OPTIONS_TAKEN && name)
        outcome = take_options(&explain_options, argc - at, argv + at, q, why);
    if (outcome != OPTIONS_TAKEN)
        return outcome;
    if (name && at + optind < argc) {
        set_error(why, "%.100s is not an option; see `tutti explain --help`", argv[at + optind]);
        return OPTIONS_REFUSED;
    }
    return makes_sense(q, name, why) ? OPTIONS_TAKEN : OPTIONS_REFUSED;
}
