#include "mpi/watch/trace.h"

#include "diagnostics/trace_format.h"
#include "mpi/host/functions.h"
#include "mpi/watch/output_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_CALLS = 1200000, CHUNK_BYTES = 1 << 18 };

typedef struct {
    const call_tally *tally;
    double began, waited, ended;
    uint64_t bytes : 48, thread : 16;
} event;

_Static_assert(MOST_CALLS * sizeof(event) <= 48 * MiB, "the manual gives this bound");

static output_file file;
static event *events; /* pages are touched as they are used */
static atomic_size_t kept;
static uint64_t dropped;

static void print_own(FILE *to)
{
    const size_t count = kept;
    trace_print_rank(to, job.rank, dropped, count ? events[count - 1].ended : 0);
    for (size_t i = 0; i < count; i++) {
        const event *const e = &events[i];
        const call_kind *const k = &e->tally->kind;
        trace_print_call(to,
                         &(traced_call){(collective)k->collective, (form)k->form,
                                        k->algorithm ? k->algorithm->name : path_name(PATH_HOST),
                                        k->communicator, e->bytes, job.rank,
                                        job.rank + (int)e->thread * job.ranks, i, e->began,
                                        e->waited, e->ended});
    }
}

/* NULL if this rank cannot write it. */
static FILE *begin_file(void)
{
    const int descriptor = output_take(&file);
    FILE *const to = descriptor < 0 ? NULL : fdopen(dup(descriptor), "w");
    if (to)
        trace_print_head(to);
    return to;
}

static bool end_file(FILE *to, uint64_t all_dropped, const char *until)
{
    trace_print_tail(to, all_dropped, until);
    const bool failed = ferror(to), closed = !fclose(to);
    output_release(&file);
    return closed && !failed;
}

void trace_write_early(const char *until)
{
    FILE *const to = file.is_plain ? begin_file() : NULL;
    if (!to)
        return;
    print_own(to);
    end_file(to, dropped, until);
}

bool trace_open(bool owns_file, error_text *why)
{
    if (!events && !(events = malloc(MOST_CALLS * sizeof *events)))
        return set_error(why, "there is no memory for the trace");
    if (owns_file && !output_open(&file, job.settings.trace_file, "trace", why))
        return false;
    trace_write_early("MPI_Init");
    return true;
}

void trace_share(void)
{
    output_share(&file);
}

trace_place trace_note(const call_tally *kind, size_t bytes, double began, double ended)
{
    static _Thread_local uint16_t thread; /* from 1 */
    static uint16_t threads;
    const size_t count = atomic_load_explicit(&kept, memory_order_relaxed);
    if (count == MOST_CALLS) {
        dropped++;
        return 0;
    }
    if (!thread)
        thread = ++threads;
    events[count] = (event){kind,
                            began,
                            began,
                            ended,
                            bytes & 0xffffffffffff,
                            job.threaded ? (uint16_t)(thread - 1) : 0};
    atomic_store_explicit(&kept, count + 1, memory_order_release);
    return (trace_place)count + 1;
}

void trace_note_wait(trace_place place, double seconds)
{
    events[place - 1].waited += seconds;
}

/* Synchronous, so that the first rank holds no more than a chunk of each other's. */
static ssize_t send_text(void *unused, const char *text, size_t bytes)
{
    (void)unused;
    for (size_t at = 0; at < bytes; at += CHUNK_BYTES)
        PMPI_Ssend(text + at, (int)smaller(bytes - at, CHUNK_BYTES), MPI_CHAR, 0, JOB_TAG,
                   job.world);
    return (ssize_t)bytes;
}

/* A rank begins when it is asked, and ends with an empty message. */
static void send_own(char *chunk)
{
    PMPI_Recv(NULL, 0, MPI_CHAR, 0, JOB_TAG, job.world, MPI_STATUS_IGNORE);
    FILE *const to = fopencookie(NULL, "w", (cookie_io_functions_t){.write = send_text});
    if (to) {
        setvbuf(to, chunk, _IOFBF, CHUNK_BYTES);
        print_own(to);
        fclose(to);
    }
    PMPI_Send(NULL, 0, MPI_CHAR, 0, JOB_TAG, job.world);
}

static void copy_from(int rank, char *chunk, FILE *to)
{
    PMPI_Send(NULL, 0, MPI_CHAR, rank, JOB_TAG, job.world);
    for (int bytes = 1; bytes;) {
        MPI_Status arrived;
        PMPI_Recv(chunk, CHUNK_BYTES, MPI_CHAR, rank, JOB_TAG, job.world, &arrived);
        PMPI_Get_count(&arrived, MPI_CHAR, &bytes);
        if (to)
            fwrite(chunk, 1, (size_t)bytes, to);
    }
}

static void write_all(char *chunk, uint64_t all_dropped)
{
    FILE *const to = begin_file();
    if (to)
        print_own(to);
    for (int rank = 1; rank < job.ranks; rank++)
        copy_from(rank, chunk, to);
    if (!*file.name)
        return;
    if (!to || !end_file(to, all_dropped, NULL) || !output_close(&file))
        log_line("cannot write the trace to %s: %s", file.name, strerror(errno));
    else if (all_dropped)
        log_line("the trace holds each rank's first %d calls; %" PRIu64 " later ones were dropped",
                 MOST_CALLS, all_dropped);
}

void trace_write(void)
{
    char *const chunk = job_allocate(CHUNK_BYTES, 1);
    uint64_t all_dropped = dropped;
    if (job.ranks > 1)
        host.MPI_Reduce(&dropped, &all_dropped, 1, MPI_UINT64_T, MPI_SUM, 0, job.world);
    if (job.rank)
        send_own(chunk);
    else
        write_all(chunk, all_dropped);
    free(chunk);
}
