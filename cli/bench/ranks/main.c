/* The MPI program behind `tutti bench`. It is linked with Tutti, and built for each host. */
#include "bench/output.h"
#include "bench/plots.h"
#include "bench/preferences.h"
#include "bench/ranks/calls.h"
#include "bench/ranks/measure.h"
#include "files.h"

#include <stdlib.h>
#include <string.h>

static size_t list_cells(const grid *preferences, cell *cells)
{
    size_t count = 0;
    for (collective c = 0; c < COLLECTIVES; c++)
        for (size_t i = 0;
             preferences->collectives[c] && i < (c == BARRIER ? 1 : preferences->size_count); i++)
            cells[count++] =
                (cell){.collective = c, .bytes = c == BARRIER ? 0 : preferences->sizes[i]};
    return count;
}

/* Finds what would spoil the run before it begins. */
static bool can_run(const bench_preferences *preferences, error_text *why)
{
    if (!tutti_is_loaded())
        return set_error(why, "Tutti's library is not in front of the host's");
    if (!find_entry_point(HOST, BARRIER, preferences->method.form).function)
        return set_error(why, "this MPI has no %s collectives",
                         form_name(preferences->method.form));
    for (file_format f = 0; f < FILE_FORMATS; f++)
        if (preferences->files[f] && !can_write_file(preferences->files[f], why))
            return false;
    return true;
}

static void measure_all(gate *g, bool progress, bench_results *results)
{
    MPI_Comm comm = MPI_COMM_WORLD;
    if (results->method.duplicate)
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Barrier(comm); /* Tutti sets a communicator up only in a blocking call */
    for (size_t i = 0; i < results->count; i++) {
        if (progress)
            show_progress(i, results->count, "", &results->cells[i]);
        measure_cell(g, comm, &results->method, &results->cells[i]);
    }
    if (progress)
        clear_progress();
    if (results->method.duplicate)
        MPI_Comm_free(&comm);
}

typedef struct {
    const bench_results *results;
    file_format format; /* FILE_FORMATS: the table */
} delivery;

static bool write_delivery(const void *what, FILE *to)
{
    static bool (*const writers[FILE_FORMATS])(const bench_results *,
                                               FILE *) = {write_json, write_html, write_svg};
    const delivery *const d = what;
    if (d->format < FILE_FORMATS)
        return writers[d->format](d->results, to);
    print_table(d->results, to);
    return true;
}

static bool deliver(const bench_preferences *preferences, const bench_results *results)
{
    bool printed = false, written = true;
    for (file_format f = 0; f <= FILE_FORMATS; f++) {
        const char *const name = f < FILE_FORMATS ? preferences->files[f] : printed ? NULL : "-";
        error_text why;
        if (name && !write_file(name, write_delivery, &(delivery){results, f}, &why)) {
            log_line("%s", why.text);
            written = false;
        }
        printed |= name && !strcmp(name, "-");
    }
    return written;
}

static bool tutti_was_right(const bench_results *results)
{
    for (size_t i = 0; i < results->count; i++) {
        const cell *c = &results->cells[i];
        if (c->wrong[TUTTI]) {
            log_line("WRONG RESULT in %s of %s bytes%s", collective_name(c->collective),
                     format_bytes(c->bytes).text, c->wrong[HOST] ? ", as without Tutti" : "");
            return false;
        }
    }
    return true;
}

int main(int argc, char **argv)
{
    bench_preferences preferences;
    error_text why;
    const options_outcome outcome = take_bench_options(argc, argv, &preferences, &why);
    if (outcome != OPTIONS_TAKEN)
        return answer_options(&bench_options, outcome, &why);

    MPI_Init(NULL, NULL);
    gate g;
    gate_open(&g);
    static cell cells[COLLECTIVES * MOST_SIZES];
    bench_results results = {.ranks = g.ranks,
                             .nodes = g.nodes,
                             .crowded = g.crowded,
                             .method = preferences.method,
                             .cells = cells,
                             .count = list_cells(&preferences.grid, cells)};
    name_host(results.host, sizeof results.host);
    const bool ready = gate_all(&g, g.rank != 0 || can_run(&preferences, &why));
    if (ready)
        measure_all(&g, preferences.grid.progress && g.rank == 0, &results);
    else if (g.rank == 0)
        log_line("%s", why.text);
    gate_close(&g);
    MPI_Finalize();
    if (g.rank == 0 && !(ready && deliver(&preferences, &results) && tutti_was_right(&results)))
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
