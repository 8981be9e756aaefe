#include "mpi/watch/totals.h"

#include "mpi/host/agree.h"
#include "mpi/host/errors.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static ledger calls;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FILE *json;
static report_facts facts;

bool totals_open(error_text *why)
{
    const char *const name = job.settings.report_file;
    MPI_Comm parent;
    PMPI_Comm_get_parent(&parent);
    /* Spawned ranks inherit the name, but the file is their parents'. */
    if (job.rank > 0 || !*name || parent != MPI_COMM_NULL)
        return true;
    json = fopen(name, "ae"); /* an earlier report stays until there is a new one */
    return json || set_error(why, "cannot write the report to %.300s: %s", name, strerror(errno));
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

void totals_add(const ledger_row *row)
{
    pthread_mutex_lock(&lock);
    const bool added = ledger_add(&calls, row);
    pthread_mutex_unlock(&lock);
    if (!added)
        abort_job("no memory for the report");
}

static void add_ledger_of(int rank)
{
    MPI_Status arrived;
    int bytes;
    PMPI_Probe(rank, JOB_TAG, job.world, &arrived);
    PMPI_Get_count(&arrived, MPI_BYTE, &bytes);
    ledger_row *const rows = job_allocate((size_t)bytes, 1);
    PMPI_Recv(rows, bytes, MPI_BYTE, rank, JOB_TAG, job.world, MPI_STATUS_IGNORE);
    for (size_t i = 0; i < (size_t)bytes / sizeof *rows; i++)
        totals_add(&rows[i]);
    free(rows);
}

/* Along a binomial tree, so that no rank holds more than one ledger of another. */
static void sum_at_first_rank(void)
{
    for (int bit = 1; bit < job.ranks; bit *= 2)
        if (job.rank & bit) {
            PMPI_Send(calls.rows, (int)(calls.count * sizeof *calls.rows), MPI_BYTE, job.rank - bit,
                      JOB_TAG, job.world);
            return;
        } else if (job.rank + bit < job.ranks) {
            add_ledger_of(job.rank + bit);
        }
}

static bool write_json(void)
{
    /* A pipe or a terminal cannot be cut short, and need not be. */
    const bool emptied = !ftruncate(fileno(json), 0) || errno == EINVAL;
    const bool written = emptied && report_json(json, &calls, &facts);
    return !fclose(json) && written;
}

void totals_report(latecomer late)
{
    sum_at_first_rank();
    facts.ranks = job.ranks;
    facts.late = late;
    const bool written = json && write_json();
    if (json && !written)
        log_line("cannot write the report to %s: %s", job.settings.report_file, strerror(errno));
    if (job.rank == 0 && !written)
        report_table(stderr, &calls, &facts);
    ledger_free(&calls);
}
