#include "mpi/watch/totals.h"

#include "mpi/host/agree.h"
#include "mpi/host/errors.h"
#include "mpi/watch/clock.h"
#include "mpi/watch/early_end.h"
#include "mpi/watch/lateness.h"
#include "mpi/watch/output_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static output_file json;
static report_facts facts = {.most_waited_for.rank = NOBODY, .most_often_late.rank = NOBODY};
static comparison compared;
static double began;

static bool write_json(const report *r)
{
    char *const text = report_json(r);
    const bool written = text && output_replace(&json, text);
    free(text);
    return written;
}

/* In one piece, and past the lock of stderr, which an interrupted thread may hold. */
static void print(const report *r, bool has_table)
{
    char *text = NULL;
    size_t bytes = 0;
    FILE *const to = open_memstream(&text, &bytes);
    if (to && has_table)
        report_table(to, r);
    if (to && r->facts.comparison)
        report_comparison(to, r);
    if (to && !fclose(to))
        dprintf(STDERR_FILENO, "%s", text);
    free(text);
}

static bool list_own(ledger *calls)
{
    if (job.settings.compare)
        turns_compare(&compared);
    return tallies_list(calls, job.settings.compare ? &compared : NULL);
}

static report_facts facts_at(double now)
{
    report_facts known = facts;
    known.ranks = job.ranks;
    known.run_seconds = now - began;
    known.comparison = job.settings.compare ? &compared : NULL;
    return known;
}

/* The launcher's SIGKILL may come at any moment, so the quick parts go first. */
static void leave_own(const char *until, bool is_end)
{
    if (output_was_taken_over(&json)) /* by the rank that is ending the job */
        return;
    ledger calls = {0};
    report r = {0};
    report_facts known = facts_at(clock_now());
    known.cut_short = until;
    known.lone_rank = job.rank;
    const bool listed = list_own(&calls);
    if (listed && json.is_plain && report_make(&r, &calls, &known, false))
        write_json(&r);
    report_free(&r);
    if (listed && is_end && report_make(&r, &calls, &known, job.settings.report))
        print(&r, job.settings.report && !write_json(&r));
    report_free(&r);
    ledger_free(&calls);
    if (is_end && *job.settings.trace_file)
        trace_write_early(until);
}

bool totals_open(error_text *why)
{
    const settings *const s = &job.settings;
    if (!s->counted)
        return true;
    MPI_Comm parent;
    PMPI_Comm_get_parent(&parent);
    /* Spawned ranks inherit the names, but the files are their parents'. */
    const bool owns_files = job.rank == 0 && parent == MPI_COMM_NULL;
    clock_start();
    if ((owns_files && *s->report_file && !*json.name &&
         !output_open(&json, s->report_file, "report", why)) ||
        (*s->trace_file && !trace_open(owns_files, why)))
        return false;
    if (json.is_plain)
        leave_own("MPI_Init", false);
    early_end_prepare(leave_own, json.is_plain);
    return true;
}

void totals_start(void)
{
    if (job.settings.compare)
        turns_note_set_up(clock_now());
    output_share(&json);
    if (*job.settings.trace_file)
        trace_share();
    lateness_start();
    clocks_set();
    began = clock_now();
}

void totals_note_single_copy(bool works, const char *why_not)
{
    if (!job.settings.report)
        return;
    const int first = first_to_say(why_not, job.world);
    if (first == NOBODY)
        return;
    char *const reason = facts.single_copy_off.reason;
    if (first == job.rank)
        snprintf(reason, sizeof facts.single_copy_off.reason, "%s", why_not);
    host.MPI_Bcast(reason, sizeof facts.single_copy_off.reason, MPI_BYTE, first, job.world);
    host.MPI_Reduce(&(int){!works}, &facts.single_copy_off.ranks, 1, MPI_INT, MPI_SUM, 0,
                    job.world);
}

void totals_note_aside(const char *why)
{
    facts.aside = why;
}

static void need(bool has_memory)
{
    if (!has_memory)
        abort_job("no memory for the report");
}

static void add_ledger_of(int rank, ledger *calls)
{
    MPI_Status arrived;
    int bytes;
    PMPI_Probe(rank, JOB_TAG, job.world, &arrived);
    PMPI_Get_count(&arrived, MPI_BYTE, &bytes);
    ledger_row *const rows = job_allocate((size_t)bytes, 1);
    PMPI_Recv(rows, bytes, MPI_BYTE, rank, JOB_TAG, job.world, MPI_STATUS_IGNORE);
    need(ledger_append(calls, rows, (size_t)bytes / sizeof *rows));
    ledger_group(calls, BY_ALL);
    free(rows);
}

/* Along a binomial tree, so that no rank holds more than one ledger of another. */
static void sum_at_first_rank(ledger *calls)
{
    for (int bit = 1; bit < job.ranks; bit *= 2)
        if (job.rank & bit) {
            PMPI_Send(calls->rows, (int)(calls->count * sizeof *calls->rows), MPI_BYTE,
                      job.rank - bit, JOB_TAG, job.world);
            return;
        } else if (job.rank + bit < job.ranks) {
            add_ledger_of(job.rank + bit, calls);
        }
}

static void reduce_in_place(void *values, size_t bytes, MPI_Op op)
{
    if (job.ranks > 1)
        host.MPI_Reduce(job.rank ? values : MPI_IN_PLACE, job.rank ? NULL : values,
                        (int)(bytes / sizeof(double)), MPI_DOUBLE, op, 0, job.world);
}

static void deliver(const ledger *calls, const report_facts *known)
{
    report r;
    need(report_make(&r, calls, known, job.settings.report));
    const bool written = *json.name && write_json(&r) && output_close(&json);
    if (*json.name && !written)
        log_line("cannot write the report to %s: %s", json.name, strerror(errno));
    print(&r, job.settings.report && !written);
    report_free(&r);
}

void totals_report(double ended, bool knows_lateness)
{
    ledger calls = {0};
    early_end_cancel();
    report_facts known = facts_at(ended);
    if (job.node.pool && job.node.scoreboard)
        known.scoreboard = pool_address(job.node.pool, job.node.scoreboard);
    if (knows_lateness)
        lateness_stop(&known);
    need(list_own(&calls));
    sum_at_first_rank(&calls);
    reduce_in_place(&known.run_seconds, sizeof known.run_seconds, MPI_MAX);
    if (job.settings.compare)
        reduce_in_place(&compared, sizeof compared, MPI_SUM);
    if (job.rank == 0)
        deliver(&calls, &known);
    ledger_free(&calls);
    if (*job.settings.trace_file)
        trace_write();
}
