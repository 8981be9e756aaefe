#include "bench/preferences.h"

#include <strings.h>

enum { DEFAULT_CELL_MS = 30, MOST_CELL_MS = 3600 * 1000 };

#define SIZES "8,1k,64k,1M,16M"
#define PREFERENCES ((bench_preferences *)settings)

RECEIVER(take_time)
{
    return parse_count(option, value, MOST_CELL_MS, &PREFERENCES->method.cell_ms, why);
}

RECEIVER(take_form)
{
    set_error(why, "--form: '%.100s' is not one of", value);
    for (form f = 0; f < FORMS; f++) {
        PREFERENCES->method.form = f;
        if (!strcasecmp(value, form_name(f)))
            return true;
        append_error(why, "%s %s", f ? "," : "", form_name(f));
    }
    return false;
}

RECEIVER(take_overlap)
{
    return PREFERENCES->method.overlap = true;
}

RECEIVER(take_strided)
{
    return PREFERENCES->method.strided = true;
}

RECEIVER(take_duplicate)
{
    return PREFERENCES->method.duplicate = true;
}

RECEIVER(take_alloc_mem)
{
    return PREFERENCES->method.alloc_mem = true;
}

static bool take_file(const char **file, const command_option *option, const char *value,
                      const char *usual, error_text *why)
{
    *file = value ? value : usual;
    return **file || set_error(why, "--%s= needs a FILE", option->name);
}

RECEIVER(take_json)
{
    return take_file(&PREFERENCES->files[AS_JSON], option, value, "-", why);
}

RECEIVER(take_html)
{
    return take_file(&PREFERENCES->files[AS_HTML], option, value, "tutti-bench.html", why);
}

RECEIVER(take_svg)
{
    return take_file(&PREFERENCES->files[AS_SVG], option, value, "tutti-bench.svg", why);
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

static bool complete(bench_preferences *preferences, error_text *why)
{
    if (preferences->method.form == FORMS)
        preferences->method.form = preferences->method.overlap ? NONBLOCKING : BLOCKING;
    return !preferences->method.overlap || preferences->method.form != BLOCKING ||
           set_error(why, "--overlap needs the nonblocking or the persistent form");
}

options_outcome take_bench_options(int argc, char **argv, bench_preferences *preferences,
                                   error_text *why)
{
    *preferences = (bench_preferences){.method = {.form = FORMS, .cell_ms = DEFAULT_CELL_MS}};
    const options_outcome outcome =
        take_grid_options(&bench_options, argc, argv, &preferences->grid, SIZES, why);
    return outcome != OPTIONS_TAKEN || complete(preferences, why) ? outcome : OPTIONS_REFUSED;
}
