#include "bench/output.h"

#include "base/text.h"

#include <jansson.h>

enum { JSON_FORMAT_VERSION = 1, BAR_WIDTH = 30 };

const char crowding_warning[] =
    "Ranks outnumber processors. Unless the host yields while it waits, the speed-ups\n"
    "say more about the scheduler than about Tutti.\n";

heading describe_run(const bench_results *results)
{
    const bench_method *method = &results->method;
    heading h;
    snprintf(h.text, sizeof h.text, "%s, %d rank%s on %d node%s, %s calls%s%s%s", results->host,
             results->ranks, results->ranks == 1 ? "" : "s", results->nodes,
             results->nodes == 1 ? "" : "s", form_name(method->form),
             method->strided ? ", strided" : "",
             method->duplicate ? ", duplicated communicator" : "",
             method->alloc_mem ? ", buffers from MPI_Alloc_mem" : "");
    return h;
}

static void print_heading(const bench_results *results, FILE *to)
{
    const bench_method *method = &results->method;
    fprintf(to, "%s\n%s", describe_run(results).text, results->crowded ? crowding_warning : "");
    fprintf(to, "\n%-20s %8s %12s %12s %9s%s\n", "collective", "bytes", "Tutti us", "host us",
            "speed-up", method->overlap ? "  Tutti overlap  host overlap" : "");
}

static const char *culprit(const cell *c)
{
    return !c->wrong[HOST] ? "Tutti" : c->wrong[TUTTI] ? "both Tutti and the host" : "the host";
}

void print_table(const bench_results *results, FILE *to)
{
    print_heading(results, to);
    for (size_t i = 0; i < results->count; i++) {
        const cell *c = &results->cells[i];
        fprintf(to, "%-20s %8s", collective_name(c->collective), format_bytes(c->bytes).text);
        if (is_comparable(c))
            fprintf(to, " %12.2f %12.2f %9.2f", c->microseconds[TUTTI], c->microseconds[HOST],
                    speedup(c));
        else if (c->samples)
            fprintf(to, "   WRONG RESULT from %s", culprit(c));
        else
            fputs("   skipped: the buffers would be too large", to);
        if (is_comparable(c) && results->method.overlap)
            fprintf(to, " %13.0f%% %12.0f%%", 100 * c->overlap[TUTTI], 100 * c->overlap[HOST]);
        fputc('\n', to);
    }
    const bench_summary summary = summarise(results);
    if (summary.worst)
        fprintf(to, "\ngeometric mean %.2f, worst %.2f (%s %s)\n", summary.geometric_mean,
                speedup(summary.worst), collective_name(summary.worst->collective),
                format_bytes(summary.worst->bytes).text);
}

/* Adds `more`, which it consumes, to `object`. NULL if either is, or for lack of memory. */
static json_t *extended(json_t *object, json_t *more)
{
    if (json_object_update_new(object, more) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *cell_json(const cell *c, bool overlap)
{
    json_t *object = json_pack("{ss sI si}", "collective", collective_name(c->collective), "bytes",
                               (json_int_t)c->bytes, "samples", c->samples);
    if (c->wrong[TUTTI] || c->wrong[HOST])
        object = extended(object, json_pack("{sb sb}", "tutti_wrong", c->wrong[TUTTI], "host_wrong",
                                            c->wrong[HOST]));
    if (is_comparable(c))
        object =
            extended(object, json_pack("{sf sf sf}", "tutti_us", c->microseconds[TUTTI], "host_us",
                                       c->microseconds[HOST], "speedup", speedup(c)));
    if (is_comparable(c) && overlap)
        object = extended(object, json_pack("{sf sf}", "tutti_overlap", c->overlap[TUTTI],
                                            "host_overlap", c->overlap[HOST]));
    return object;
}

bool write_json(const bench_results *results, FILE *to)
{
    const bench_method *method = &results->method;
    json_t *cells = json_array();
    bool whole = true;
    for (size_t i = 0; i < results->count; i++)
        whole &= json_array_append_new(cells, cell_json(&results->cells[i], method->overlap)) == 0;
    json_t *all =
        json_pack("{si ss ss si si sb ss sb sb sb si so}", "format_version", JSON_FORMAT_VERSION,
                  "tutti", TUTTI_VERSION, "host", results->host, "ranks", results->ranks, "nodes",
                  results->nodes, "crowded", results->crowded, "form", form_name(method->form),
                  "strided", method->strided, "duplicate", method->duplicate, "alloc_mem",
                  method->alloc_mem, "cell_ms", method->cell_ms, "cells", cells);
    const bench_summary summary = summarise(results);
    if (summary.worst)
        all = extended(all, json_pack("{sf so}", "geometric_mean", summary.geometric_mean, "worst",
                                      cell_json(summary.worst, method->overlap)));
    whole = whole && json_dumpf(all, to, JSON_INDENT(2) | JSON_REAL_PRECISION(6)) == 0;
    json_decref(all);
    return whole && fputc('\n', to) != EOF;
}

/* Clears the rest of the line, and returns to its start by way of a newline. Open MPI 5's launcher
 * holds back an unfinished line of standard error, and then puts it on standard output. */
#define END_IN_PLACE "\033[K\033[A\n"

void show_progress(size_t done, size_t total, const char *unit, const cell *next)
{
    char bar[BAR_WIDTH + 1] = "";
    for (size_t i = 0; i < BAR_WIDTH; i++)
        bar[i] = i * total < done * BAR_WIDTH ? '#' : '.';
    fprintf(stderr, "[%s] %zu/%zu%s %s %s" END_IN_PLACE, bar, done, total, unit,
            collective_name(next->collective), format_bytes(next->bytes).text);
}

void clear_progress(void)
{
    fputs(END_IN_PLACE, stderr);
}
