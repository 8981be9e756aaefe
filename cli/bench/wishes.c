#include "bench/wishes.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { DEFAULT_CELL_MS = 30, MOST_CELL_MS = 3600 * 1000 };

/* Every option has this signature, and few need all of it. */
#define TAKER(name)                                                                        \
    static bool name(void *settings, __attribute__((unused)) const command_option *option, \
                     __attribute__((unused)) const char *value,                            \
                     __attribute__((unused)) refusal *why)
#define WISHES ((bench_wishes *)settings)

static bool take_list(bench_wishes *wishes, const char *list,
                      bool (*take)(bench_wishes *, const char *, refusal *), refusal *why)
{
    for (;; list++) {
        char item[100];
        const size_t length = strcspn(list, ",");
        snprintf(item, sizeof item, "%.*s", (int)smaller(length, sizeof item), list);
        if (!take(wishes, item, why))
            return false;
        list += length;
        if (!*list)
            return true;
    }
}

static bool add_collective(bench_wishes *wishes, const char *name, refusal *why)
{
    const collective which = collective_named(name);
    if (which < COLLECTIVES)
        return wishes->collectives[which] = true;
    refuse(why, "--collectives: '%s' is not one of", name);
    for (collective c = 0; c < COLLECTIVES; c++)
        refuse_more(why, "%s %s", c ? "," : "", collective_name(c));
    return false;
}

static bool add_size(bench_wishes *wishes, const char *text, refusal *why)
{
    size_t bytes;
    if (!parse_bytes(text, &bytes) || !bytes || bytes % sizeof(double) || bytes > 8192 * MiB)
        return refuse(why, "--sizes: '%s' is not a multiple of 8 from 8 to 8G, such as 64k", text);
    if (wishes->size_count == MOST_SIZES)
        return refuse(why, "--sizes: there are more than %d", MOST_SIZES);
    wishes->sizes[wishes->size_count++] = bytes;
    return true;
}

TAKER(take_ranks)
{
    return parse_count(option, value, MOST_RANKS, &WISHES->launch.ranks, why);
}

TAKER(take_host)
{
    return (WISHES->launch.host = host_named(value, why));
}

TAKER(take_collectives)
{
    return take_list(WISHES, value, add_collective, why);
}

TAKER(take_sizes)
{
    return take_list(WISHES, value, add_size, why);
}

TAKER(take_time)
{
    return parse_count(option, value, MOST_CELL_MS, &WISHES->method.cell_ms, why);
}

TAKER(take_form)
{
    refuse(why, "--form: '%.100s' is not one of", value);
    for (form f = 0; f < FORMS; f++) {
        WISHES->method.form = f;
        if (!strcasecmp(value, form_names[f]))
            return true;
        refuse_more(why, "%s %s", f ? "," : "", form_names[f]);
    }
    return false;
}

TAKER(take_overlap)
{
    return WISHES->method.overlap = true;
}

TAKER(take_strided)
{
    return WISHES->method.strided = true;
}

TAKER(take_duplicate)
{
    return WISHES->method.duplicate = true;
}

TAKER(take_progress)
{
    return WISHES->progress = true;
}

TAKER(take_json)
{
    WISHES->json = true;
    WISHES->json_file = value;
    return !value || *value || refuse(why, "--json= needs a FILE");
}

static const command_option options[] = {
    {"ranks", 'n', NEEDS_VALUE, "N", "ranks to start (one for each core)", take_ranks, NULL},
    {"mpi", 0, NEEDS_VALUE, "NAME", "the host MPI: openmpi, mpich or abi", take_host, NULL},
    {"collectives", 'c', NEEDS_VALUE, "LIST", "such as bcast,allreduce (all 17)", take_collectives,
     NULL},
    {"sizes", 's', NEEDS_VALUE, "LIST", "bytes in a rank's block (8,1k,64k,1M,16M)", take_sizes,
     NULL},
    {"time", 't', NEEDS_VALUE, "MS", "milliseconds for each cell (30)", take_time, NULL},
    {"form", 0, NEEDS_VALUE, "FORM", "blocking, nonblocking or persistent (blocking)", take_form,
     NULL},
    {"overlap", 0, NO_VALUE, NULL, "also measure how much of a call hides behind work",
     take_overlap, NULL},
    {"strided", 0, NO_VALUE, NULL, "use every second double of the buffers", take_strided, NULL},
    {"duplicate", 'd', NO_VALUE, NULL, "use a duplicate of MPI_COMM_WORLD", take_duplicate, NULL},
    {"json", 0, MAY_HAVE_VALUE, "FILE", "print JSON, or write it beside the table", take_json,
     NULL},
    {"progress", 0, NO_VALUE, NULL, "show the progress bar even with no terminal", take_progress,
     NULL},
};

const option_table bench_options = {
    "bench",
    "usage: tutti bench [OPTIONS]\n"
    "       mpirun -n RANKS tutti bench [OPTIONS]\n\n"
    "Times Tutti and the host MPI in turns, in one process, and checks every result.\n",
    options, LENGTH(options)};

static bool complete(bench_wishes *wishes, refusal *why)
{
    if (!wishes->size_count)
        take_list(wishes, "8,1k,64k,1M,16M", add_size, why);
    if (!memchr(wishes->collectives, true, sizeof wishes->collectives))
        for (collective c = 0; c < COLLECTIVES; c++)
            wishes->collectives[c] = true;
    if (wishes->method.form == FORMS)
        wishes->method.form = wishes->method.overlap ? NONBLOCKING : BLOCKING;
    return !wishes->method.overlap || wishes->method.form != BLOCKING ||
           refuse(why, "--overlap needs the nonblocking or the persistent form");
}

options_outcome take_bench_options(int argc, char **argv, bench_wishes *wishes, refusal *why)
{
    *wishes = (bench_wishes){.method = {.form = FORMS, .cell_ms = DEFAULT_CELL_MS}};
    const options_outcome outcome = take_options(&bench_options, argc, argv, wishes, why);
    if (outcome != OPTIONS_TAKEN)
        return outcome;
    if (optind < argc)
        refuse(why, "%.100s is not an option; see `tutti bench --help`", argv[optind]);
    return optind == argc && complete(wishes, why) ? OPTIONS_TAKEN : OPTIONS_REFUSED;
}
