/* The report and the comparison, for people. */
#include "diagnostics/names.h"
#include "diagnostics/report.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { SITES_SHOWN = 10, BAR_LENGTH = 30 };

typedef struct {
    char text[48];
} words;

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static words size_range(size_t least, size_t below)
{
    words range = {"0"};
    if (least)
        snprintf(range.text, sizeof range.text, "%.20s to <%.20s", format_bytes(least).text,
                 format_bytes(below).text);
    return range;
}

static words waiting_of(const ledger_row *row)
{
    words waiting = {"-"};
    if (row->key.form == BLOCKING)
        snprintf(waiting.text, sizeof waiting.text, "%.6f", row->sums.waiting);
    return waiting;
}

static void print_heading(FILE *to, const report *r)
{
    uint64_t taken = 0;
    for (size_t i = 0; i < r->paths.count; i++)
        taken += r->paths.rows[i].key.path == PATH_HOST ? 0 : r->paths.rows[i].sums.calls;
    fprintf(to, "tutti: took %" PRIu64 " of %" PRIu64 " collective calls", taken, r->all.calls);
    if (r->facts.cut_short)
        fprintf(to, " of rank %d alone, until %s\n", r->facts.lone_rank, r->facts.cut_short);
    else
        fprintf(to, ", summed over %d rank%s\n", r->facts.ranks, plural((uint64_t)r->facts.ranks));
}

static void print_paths(FILE *to, const ledger *l)
{
    fprintf(to, "%-21s %-11s %10s %14s %10s %10s  %s\n", "collective", "form", "calls", "bytes",
            "seconds", "waiting", "path");
    for (const ledger_row *row = l->rows; row < l->rows + l->count; row++) {
        const ledger_key *const key = &row->key;
        fprintf(to, "%-21s %-11s %10" PRIu64 " %14" PRIu64 " %10.6f %10s  %s%s%s%s%s\n",
                collective_name(key->collective), form_name(key->form), row->sums.calls,
                row->sums.bytes, row->sums.seconds, waiting_of(row).text, path_name(key->path),
                *key->algorithm ? " " : "", key->algorithm, *key->reason ? ": " : "", key->reason);
    }
}

/* Of all collectives together, and in steps of four. The JSON has each one's, in steps of two. */
static void print_sizes(FILE *to, const ledger *l)
{
    uint64_t calls[SIZE_RANGES] = {0};
    double seconds[SIZE_RANGES] = {0}, most = 1e-9;
    for (const ledger_row *row = l->rows; row < l->rows + l->count; row++) {
        const unsigned cell = range_of_class(row->key.size_class);
        calls[cell] += row->sums.calls;
        most = fmax(most, seconds[cell] += row->sums.seconds);
    }
    fprintf(to, "\n%-33s %10s %10s\n", "bytes in a block", "calls", "seconds");
    for (unsigned cell = 0; cell + 1 < SIZE_RANGES; cell++)
        if (calls[cell])
            fprintf(to, "%-33s %10" PRIu64 " %10.6f  %.*s\n",
                    size_range(least_of_range(cell), least_of_range(cell + 1)).text, calls[cell],
                    seconds[cell], (int)ceil(BAR_LENGTH * (seconds[cell] / most)),
                    "##############################");
}

static void print_sites(FILE *to, const ledger *l)
{
    fprintf(to, "\n%-33s %10s %10s %10s  %s\n", "costliest call sites", "calls", "seconds",
            "waiting", "where");
    for (const ledger_row *row = l->rows; row < l->rows + smaller(l->count, SITES_SHOWN); row++) {
        const call_site *const site = &row->key.site;
        char file[sizeof site->file];
        copy_printable(file, sizeof file, basename(site->file));
        fprintf(to, "%-33s %10" PRIu64 " %10.6f %10s  %s%s%s",
                function_name(row->key.collective, row->key.form).text, row->sums.calls,
                row->sums.seconds, waiting_of(row).text, site->function,
                *site->function ? " at " : "", file);
        fprintf(to, site->line ? ":%" PRIu64 ", on %s\n" : "+%#" PRIx64 ", on %s\n",
                site->line ? site->line : site->offset, row->key.communicator);
    }
    fputc('\n', to);
}

static void print_waits(FILE *to, const report *r)
{
    const latecomer late = r->facts.most_waited_for;
    if (r->blocking.seconds > 0)
        fprintf(to,
                "tutti: blocking calls took %.1f%% of the run's %.3f s\n"
                "tutti: blocking calls spent %.6f s waiting for late ranks, %.6f s moving data\n",
                100 * report_share(r), r->facts.run_seconds, r->blocking.waiting,
                seconds_moving(&r->blocking));
    if (late.rank != NOBODY)
        fprintf(to,
                "tutti: rank %d caused the most waiting: %.6f s, and was late %" PRIu64 " time%s\n",
                late.rank, late.seconds, late.waits, plural(late.waits));
}

static void print_aside(FILE *to, const report_facts *facts)
{
    if (facts->aside)
        fprintf(to, "tutti: the job was left to the host: %s\n", facts->aside);
}

static void print_ways(FILE *to, scoreboard *board)
{
    static contest_result won[CONTESTS]; /* too much for a small stack */
    const size_t count = scoreboard_results(board, won);
    if (count)
        fprintf(to, "tutti: the ways that won on the first rank's node, by timing:\n");
    for (const contest_result *w = won; w < won + count; w++)
        fprintf(to, "%-21s %-11s from %2d ranks and %4s, %-6s  %s\n",
                collective_name(w->collective),
                form_name(w->is_nonblocking ? NONBLOCKING : BLOCKING), w->ranks,
                format_bytes(w->bytes).text, w->data, w->way);
}

void report_table(FILE *to, const report *r)
{
    const report_facts *const facts = &r->facts;
    print_heading(to, r);
    if (r->all.calls) {
        print_paths(to, &r->paths);
        print_sizes(to, &r->sizes);
        print_sites(to, &r->sites);
    }
    print_waits(to, r);
    print_ways(to, facts->scoreboard);
    print_aside(to, facts);
    if (facts->single_copy_off.ranks)
        fprintf(to, "tutti: single copy is off on %d of %d ranks: %s\n",
                facts->single_copy_off.ranks, facts->ranks, facts->single_copy_off.reason);
}

static void print_cells(FILE *to, const comparison *c, int ranks)
{
    fprintf(to, "%-21s %-13s %10s %10s %10s %10s %10s\n", "collective", "bytes", "calls", "host us",
            "Tutti us", "saved s", "+- s");
    for (collective which = 0; which < COLLECTIVES; which++)
        for (unsigned cell = 0; cell + 1 < SIZE_RANGES; cell++) {
            const projection *const e = &c->cells[which][cell];
            const double host = e->seconds[SIDE_HOST], tutti = e->seconds[SIDE_TUTTI];
            if (e->calls > 0)
                fprintf(to, "%-21s %-13s %10.0f %10.2f %10.2f %10.4f %10.4f\n",
                        collective_name(which),
                        size_range(least_of_range(cell), least_of_range(cell + 1)).text, e->calls,
                        1e6 * host / e->calls, 1e6 * tutti / e->calls, (host - tutti) / ranks,
                        e->margin / ranks);
        }
}

static void print_verdict(FILE *to, const report *r)
{
    const verdict *const v = &r->verdict;
    const double percent = 100 / v->host_run;
    switch (v->finding) {
    case FASTER:
    case SLOWER:
        fprintf(to, "tutti: Tutti %s %.3f s +- %.3f s, %.1f%% +- %.1f%% of the host's %.3f s\n",
                v->saved > 0 ? "saves" : "loses", fabs(v->saved), v->uncertainty,
                fabs(v->saved) * percent, v->uncertainty * percent, v->host_run);
        break;
    case NO_DIFFERENCE:
        fprintf(to, "tutti: no clear difference: %+.3f s +- %.3f s saved of the host's %.3f s\n",
                v->saved, v->uncertainty, v->host_run);
        break;
    case TOO_SMALL:
        fprintf(to,
                "tutti: collectives are too small a part of the run to matter: waiting aside, "
                "%.2f%% of %.3f s\n",
                seconds_moving(&r->all) / r->counted_ranks * percent, v->host_run);
        break;
    case TOO_FEW:
        fputs("tutti: too few calls to tell; a collective needs a dozen of like size\n", to);
        break;
    case NOTHING_COMPARED:
        fputs("tutti: no call was compared, so no saving is known\n", to);
    }
}

void report_comparison(FILE *to, const report *r)
{
    const verdict *const v = &r->verdict;
    const double others = (double)r->all.calls - v->compared_calls - v->scarce_calls;
    if (v->compared_calls > 0)
        print_cells(to, r->facts.comparison, r->counted_ranks);
    fprintf(to, "tutti: compared %.0f of %" PRIu64 " calls", v->compared_calls, r->all.calls);
    if (r->facts.cut_short)
        fprintf(to, " of rank %d, until %s", r->facts.lone_rank, r->facts.cut_short);
    if (v->scarce_calls > 0)
        fprintf(to, "; %.0f had too few like them", v->scarce_calls);
    if (others > 0)
        fprintf(to, "; %.0f could not take turns", others);
    if (v->compared_calls > 0)
        fprintf(to, "; Tutti's set-up cost %.3f s",
                r->facts.comparison->set_up_seconds / r->counted_ranks);
    fputc('\n', to);
    print_aside(to, &r->facts);
    print_verdict(to, r);
}
