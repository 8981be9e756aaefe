#include "bench/wishes.h"

#include <strings.h>

enum { DEFAULT_CELL_MS = 30, MOST_CELL_MS = 3600 * 1000 };

#define SIZES "8,1k,64k,1M,16M"
#define WISHES ((bench_wishes *)settings)

TAKER(take_time)
{
    return parse_count(option, value, MOST_CELL_MS, &WISHES->method.cell_ms, why);
}

TAKER(take_form)
{
    refuse(why, "--form: '%.100s' is not one of", value);
    for (form f = 0; f < FORMS; f++) {
        WISHES->method.form = f;
        if (!strcasecmp(value, form_name(f)))
            return true;
        refuse_more(why, "%s %s", f ? "," : "", form_name(f));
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

TAKER(take_alloc_mem)
{
    return WISHES->method.alloc_mem = true;
}

static bool take_file(const char **file, const command_option *option, const char *value,
                      const char *usual, refusal *why)
{
    *file = value ? value : usual;
    return **file || refuse(why, "--%s= needs a FILE", option->name);
}

TAKER(take_json)
{
    return take_file(&WISHES->files[AS_JSON], option, value, "-", why);
}

TAKER(take_html)
{
    return take_file(&WISHES->files[AS_HTML], option, value, "tutti-bench.html", why);
}

TAKER(take_svg)
{
    return take_file(&WISHES->files[AS_SVG], option, value, "tutti-bench.svg", why);
}

static const command_option options[] = {
    GRID_OPTIONS(SIZES),
    {"time", 't', NEEDS_VALUE, "MS", "milliseconds for each cell (30)", take_time, NULL},
    {"form", 0, NEEDS_VALUE, "FORM", "blocking, nonblocking or persistent (blocking)", take_form,
     NULL},
    {"overlap", 0, NO_VALUE, NULL, "also measure how much of a call hides behind work",
     take_overlap, NULL},
    {"strided", 0, NO_VALUE, NULL, "use every second double of the buffers", take_strided, NULL},
    {"duplicate", 'd', NO_VALUE, NULL, "use a duplicate of MPI_COMM_WORLD", take_duplicate, NULL},
    {"alloc-mem", 0, NO_VALUE, NULL, "take the buffers from MPI_Alloc_mem", take_alloc_mem, NULL},
    {"json", 0, MAY_HAVE_WORD, "FILE", "print JSON, or write it beside the table", take_json, NULL},
    {"html", 0, MAY_HAVE_WORD, "FILE", "write a page of curves (tutti-bench.html)", take_html,
     NULL},
    {"svg", 0, MAY_HAVE_WORD, "FILE", "write the speed-up curves alone (tutti-bench.svg)", take_svg,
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
    if (wishes->method.form == FORMS)
        wishes->method.form = wishes->method.overlap ? NONBLOCKING : BLOCKING;
    return !wishes->method.overlap || wishes->method.form != BLOCKING ||
           refuse(why, "--overlap needs the nonblocking or the persistent form");
}

options_outcome take_bench_options(int argc, char **argv, bench_wishes *wishes, refusal *why)
{
    *wishes = (bench_wishes){.method = {.form = FORMS, .cell_ms = DEFAULT_CELL_MS}};
    const options_outcome outcome =
        take_grid_options(&bench_options, argc, argv, &wishes->grid, SIZES, why);
    return outcome != OPTIONS_TAKEN || complete(wishes, why) ? outcome : OPTIONS_REFUSED;
}
