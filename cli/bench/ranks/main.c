/* The MPI program behind `tutti bench`. It is linked with Tutti, and built for each host. */
#include "bench/output.h"
#include "bench/ranks/calls.h"
#include "bench/ranks/measure.h"
#include "bench/wishes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static size_t list_cells(const bench_wishes *wishes, cell *cells)
{
    size_t count = 0;
    for (collective c = 0; c < COLLECTIVES; c++)
        for (size_t i = 0; wishes->collectives[c] && i < (c == BARRIER ? 1 : wishes->size_count);
             i++)
            cells[count++] = (cell){.collective = c, .bytes = c == BARRIER ? 0 : wishes->sizes[i]};
    return count;
}

/* "Open MPI v4.1.4, package: ..." or "MPICH Version:\t4.0.2\n...", up to the version. */
static void name_host(bench_results *results)
{
    static char version[8192 + MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    size_t used = 0;
    for (const char *c = version; *c && !strchr(",\n", *c) && used + 1 < sizeof results->host; c++)
        if (*c > ' ' || (used && results->host[used - 1] != ' '))
            results->host[used++] = *c > ' ' ? *c : ' ';
}

/* Finds what would spoil the run before it begins. Appending leaves an old file whole. */
static bool can_run(const bench_wishes *wishes, refusal *why)
{
    if (!tutti_is_loaded())
        return refuse(why, "Tutti's library is not in front of the host's");
    if (!find_entry_point(HOST, BARRIER, wishes->method.form).function)
        return refuse(why, "this MPI has no %s collectives", form_names[wishes->method.form]);
    if (!wishes->json_file)
        return true;
    const bool is_new = access(wishes->json_file, F_OK) != 0;
    FILE *file = fopen(wishes->json_file, "a");
    if (!file)
        return refuse(why, "cannot write %.300s: %s", wishes->json_file, strerror(errno));
    fclose(file);
    if (is_new)
        remove(wishes->json_file);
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
            show_progress(i, results->count, &results->cells[i]);
        measure_cell(g, comm, &results->method, &results->cells[i]);
    }
    if (progress)
        clear_progress();
    if (results->method.duplicate)
        MPI_Comm_free(&comm);
}

static bool deliver(const bench_wishes *wishes, const bench_results *results)
{
    if (!wishes->json || wishes->json_file)
        print_table(results, stdout);
    FILE *file = wishes->json_file ? fopen(wishes->json_file, "w") : stdout;
    bool written = file && (!wishes->json || write_json(results, file));
    if (file && fclose(file) != 0)
        written = false;
    if (!written)
        complain("cannot write %s: %s", wishes->json_file ? wishes->json_file : "the results",
                 strerror(errno));
    return written;
}

static bool tutti_was_right(const bench_results *results)
{
    for (size_t i = 0; i < results->count; i++) {
        const cell *c = &results->cells[i];
        if (c->wrong[TUTTI]) {
            complain("WRONG RESULT in %s of %s bytes%s", collective_name(c->collective),
                     format_bytes(c->bytes).text, c->wrong[HOST] ? ", as without Tutti" : "");
            return false;
        }
    }
    return true;
}

int main(int argc, char **argv)
{
    bench_wishes wishes;
    refusal why;
    const options_outcome outcome = take_bench_options(argc, argv, &wishes, &why);
    if (outcome != OPTIONS_TAKEN)
        return answer_options(&bench_options, outcome, &why);

    MPI_Init(NULL, NULL);
    gate g;
    gate_open(&g);
    static cell cells[COLLECTIVES * MOST_SIZES];
    bench_results results = {.ranks = g.ranks,
                             .nodes = g.nodes,
                             .crowded = g.crowded,
                             .method = wishes.method,
                             .cells = cells,
                             .count = list_cells(&wishes, cells)};
    name_host(&results);
    const bool ready = gate_all(&g, g.rank != 0 || can_run(&wishes, &why));
    if (ready)
        measure_all(&g, wishes.progress && g.rank == 0, &results);
    else if (g.rank == 0)
        complain("%s", why.text);
    gate_close(&g);
    MPI_Finalize();
    if (g.rank == 0 && !(ready && deliver(&wishes, &results) && tutti_was_right(&results)))
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
