/* `tutti verify`: checks the catalogue's algorithms on many cases, with no MPI job. */
#include "commands.h"
#include "options.h"

#include "verify/envelopes.h"
#include "verify/lowered.h"
#include "verify/shm/verify.h"
#include "verify/sweep.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Up to FEW_RANKS every case is run, up to SOME_RANKS a sample, and beyond that a smaller one. */
enum { FEW_RANKS = 8, SOME_RANKS = 64, MOST_RANKS = 4096, SAMPLE = 4, SMALL_SAMPLE = 2 };
/* Placements and slices multiply the cases of an algorithm that works by node by 48. */
enum { SAMPLE_BY_NODE = 200, SAMPLE_IN_MEMORY = 12, MOST_LOWERED_RANKS = 256 };
/* Times the square of the rank count, it still fits a size_t. */
#define LARGEST_SIZE (MiB * MiB / 16)

static const char usage[] =
    "usage: tutti verify [OPTIONS] [COLLECTIVE[=ALGORITHM[:KEY=VALUE,...]]]...\n\n"
    "Runs all ranks' plans symbolically. For each case it shows the right result, each\n"
    "contribution once and in order, no deadlock even if sends wait, no race, no access out of\n"
    "bounds and no message left over. It proves the cases that it runs. With no names it covers\n"
    "the catalogue. Parameters vary from case to case unless some are given. It runs all\n"
    "its cases up to 8 ranks, 4 for each count up to 64, and 2 beyond. Algorithms named node_\n"
    "also meet uneven and round-robin placements, in 200 cases for each count up to 8. Those\n"
    "named shm_ run for real, in every form, under schedules that show a race or a reused slot.\n"
    "Those named combined run for real too. Neighbourhood collectives meet grids and graphs.\n\n"
    "    tutti verify --ranks 1000-1024 bcast=chain:fanout=4,segment=32k allreduce\n";

typedef struct {
    int fewest, most, root;
    size_t bytes;
    int cases; /* 0: by rank count */
} scope;

typedef struct {
    size_t algorithms, cases, failures;
} totals;

/* Reads a number within the bounds, and moves *text past it. */
static bool read_number(const char **text, int least, int most, int *number)
{
    char *end;
    const long value = strtol(*text, &end, 10);
    if (end == *text || value < least || value > most)
        return false;
    *number = (int)value;
    *text = end;
    return true;
}

static bool read_ranks(const char *text, scope *s)
{
    if (!read_number(&text, 1, MOST_RANKS, &s->fewest))
        return false;
    s->most = s->fewest;
    if (*text != '-')
        return !*text;
    text++;
    return read_number(&text, s->fewest, MOST_RANKS, &s->most) && !*text;
}

static bool take_ranks(void *to, const command_option *o, const char *text, error_text *why)
{
    return read_ranks(text, to) ||
           set_error(why, "--%s needs N or N-M, rising from 1 to %d, not '%.100s'", o->name,
                     MOST_RANKS, text);
}

static bool take_root(void *to, const command_option *o, const char *text, error_text *why)
{
    const char *rest = text;
    return (read_number(&rest, 0, MOST_RANKS - 1, &((scope *)to)->root) && !*rest) ||
           set_error(why, "--%s needs a rank, not '%.100s'", o->name, text);
}

static bool take_bytes(void *to, const command_option *o, const char *text, error_text *why)
{
    scope *s = to;
    return (parse_bytes(text, &s->bytes) && s->bytes <= LARGEST_SIZE) ||
           set_error(why, "--%s needs a size such as 64k, up to 64G, not '%.100s'", o->name, text);
}

static bool take_cases(void *to, const command_option *o, const char *text, error_text *why)
{
    return parse_count(o, text, INT32_MAX, &((scope *)to)->cases, why);
}

static const command_option options[] = {
    {"ranks", 'n', NEEDS_VALUE, "N[-M]", "rank counts, up to 4096 (default 1-64)", take_ranks,
     NULL},
    {"root", 0, NEEDS_VALUE, "R", "only this root", take_root, NULL},
    {"bytes", 0, NEEDS_VALUE, "SIZE", "only this size of vector or block, up to 64G", take_bytes,
     NULL},
    {"cases", 0, NEEDS_VALUE, "N", "at most N for each algorithm and rank count", take_cases, NULL},
};

static const option_table table = {"verify", usage, options, LENGTH(options)};

static size_t cases_at(const scope *s, const algorithm *a, int ranks)
{
    if (s->cases)
        return (size_t)s->cases;
    if (a->steps)
        return ranks <= FEW_RANKS ? SAMPLE_IN_MEMORY * (ranks == 2 || ranks == 3 ? 4 : 1) : 1;
    if (ranks <= FEW_RANKS)
        return a->uses_envelopes ? 4 * SAMPLE_IN_MEMORY : a->by_node ? SAMPLE_BY_NODE : SIZE_MAX;
    return ranks <= SOME_RANKS ? SAMPLE : SMALL_SAMPLE;
}

/* A plan is checked together with the program that a device would run in its place. */
static bool verify_any(const scenario *s, const method *how, error_text *why)
{
    if (how->algorithm->steps)
        return verify_shm(s, how, why);
    if (how->algorithm->uses_envelopes)
        return verify_envelopes(s, how, why);
    return verify(s, how, why) && (s->ranks > MOST_LOWERED_RANKS || verify_lowered(s, how, why));
}

static void verify_method(const scope *s, method how, bool keeps_parameters, totals *sum)
{
    size_t cases = 0;
    error_text why;
    bool right = true;
    for (int ranks = s->fewest; right && ranks <= s->most; ranks++) {
        const sweep w = {how,       keeps_parameters, ranks,
                         s->root,   s->bytes,         cases_at(s, how.algorithm, ranks),
                         verify_any};
        right = s->root >= ranks || sweep_run(&w, &cases, &why);
    }
    printf("%-20s %-20s %6zu cases  %s\n", collective_name(how.algorithm->collective),
           keeps_parameters ? method_format(&how).text : how.algorithm->name, cases,
           !right  ? "FAILED"
           : cases ? "ok"
                   : "does not apply");
    fflush(stdout);
    if (!right)
        log_line("%s", why.text);
    sum->algorithms += cases > 0;
    sum->cases += cases;
    sum->failures += !right;
}

/* What an argument names. COLLECTIVES, and a method with no algorithm, stand for all. */
typedef struct {
    collective collective;
    method how;
    bool keeps_parameters;
} selection;

static bool read_selection(const char *text, selection *chosen, error_text *why)
{
    if (*text == '-')
        return set_error(why, "options such as %.100s go before the names", text);
    const size_t length = strcspn(text, "=");
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)smaller(length, sizeof name - 1), text);
    *chosen = (selection){.keeps_parameters = strchr(text, ':')};
    return parse_collective(name, &chosen->collective, why) &&
           (!text[length] ||
            method_parse(chosen->collective, text + length + 1, &chosen->how, why));
}

static void verify_selection(const scope *s, const selection *chosen, totals *sum)
{
    if (chosen->how.algorithm) {
        verify_method(s, chosen->how, chosen->keeps_parameters, sum);
        return;
    }
    FOR_EACH_ALGORITHM (a)
        if (chosen->collective == COLLECTIVES || chosen->collective == a->collective)
            verify_method(s, method_of(a), false, sum);
}

static int misuse(const error_text *why)
{
    log_line("verify: %s", why->text);
    return EXIT_USAGE;
}

int command_verify(int argc, char **argv)
{
    scope s = {1, SOME_RANKS, NOBODY, ANY_SIZE, 0};
    error_text why;
    const options_outcome outcome = take_options(&table, argc, argv, &s, &why);
    if (outcome != OPTIONS_TAKEN)
        return answer_options(&table, outcome, &why);
    selection chosen = {.collective = COLLECTIVES};
    for (int i = optind; i < argc; i++)
        if (!read_selection(argv[i], &chosen, &why))
            return misuse(&why);

    totals sum = {0};
    if (optind == argc)
        verify_selection(&s, &chosen, &sum);
    for (int i = optind; i < argc && read_selection(argv[i], &chosen, &why); i++)
        verify_selection(&s, &chosen, &sum);
    if (!sum.cases) {
        set_error(&why, "nothing was proved: no case fits these ranks, root and algorithms");
        return misuse(&why);
    }
    printf("%zu algorithms, %zu cases, %zu failed\n", sum.algorithms, sum.cases, sum.failures);
    return sum.failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
