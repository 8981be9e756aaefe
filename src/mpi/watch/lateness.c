#include "mpi/watch/lateness.h"

#include "mpi/host/functions.h"
#include "mpi/host/job.h"
#include "mpi/host/progress.h"
#include "mpi/watch/totals.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { BATCH = 256, CALLS_BETWEEN_ADVANCES = 8, CLOCK_TRIALS = 8 };
/* Shorter waits add to the seconds, but do not make a rank late. */
#define NOTICEABLE 10e-6

/* Who came last to one call, and when its root came. Ranks are the world's. */
typedef struct {
    double last_time, root_time;
    int last, root;
} arrival;

typedef struct {
    collective collective;
    path path;
    const algorithm *algorithm;
    const char *reason;
    double arrived, left;
} note;

/* Always sent whole, so that a program whose ranks make different calls still ends. */
typedef struct arrivals {
    agreement agreement; /* first, so that its function can find the rest */
    size_t count;
    arrival shared[BATCH];
    note own[BATCH];
} arrivals;

typedef struct {
    double waits, seconds;
} blame;

static double clock_offset;
static blame *blames; /* by world rank */

double monotonic_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The other side is taken to have read its clock in the middle of the quickest round trip. */
static void ask_the_time(int rank)
{
    double quickest = INFINITY, theirs;
    for (int trial = 0; trial < CLOCK_TRIALS; trial++) {
        const double asked = monotonic_seconds();
        PMPI_Sendrecv(NULL, 0, MPI_BYTE, rank, JOB_TAG, &theirs, 1, MPI_DOUBLE, rank, JOB_TAG,
                      job.world, MPI_STATUS_IGNORE);
        const double trip = monotonic_seconds() - asked;
        if (trip < quickest) {
            quickest = trip;
            clock_offset = theirs - (asked + trip / 2);
        }
    }
}

static void tell_the_time(int rank)
{
    for (int trial = 0; trial < CLOCK_TRIALS; trial++) {
        PMPI_Recv(NULL, 0, MPI_BYTE, rank, JOB_TAG, job.world, MPI_STATUS_IGNORE);
        const double now = monotonic_seconds() + clock_offset;
        PMPI_Send(&now, 1, MPI_DOUBLE, rank, JOB_TAG, job.world);
    }
}

/* The time spreads along a binomial tree of the nodes' first ranks. */
static void set_clocks(void)
{
    int *const leaders = job_allocate((size_t)job.ranks, sizeof *leaders), nodes = 0, me = NOBODY;
    for (int rank = 0; rank < job.ranks; rank++)
        if (job.homes[rank].node == rank) {
            me = rank == job.rank ? nodes : me;
            leaders[nodes++] = rank;
        }
    for (int known = 1; me != NOBODY && known < nodes; known *= 2)
        if (me < known && me + known < nodes)
            tell_the_time(leaders[me + known]);
        else if (me >= known && me < 2 * known)
            ask_the_time(leaders[me - known]);
    free(leaders);
    double *const offsets = job_allocate((size_t)job.ranks, sizeof *offsets);
    if (nodes > 1)
        host.MPI_Allgather(&clock_offset, 1, MPI_DOUBLE, offsets, 1, MPI_DOUBLE, job.world);
    clock_offset = offsets[job.homes[job.rank].node];
    free(offsets);
}

void lateness_start(void)
{
    blames = job_allocate((size_t)job.ranks, sizeof *blames);
    set_clocks();
}

static void merge(const reducer *r, void *out, const void *left, const void *right, size_t count)
{
    (void)r;
    for (size_t i = 0; i < count; i++) {
        const arrival a = ((const arrival *)left)[i], b = ((const arrival *)right)[i];
        const arrival *const last = a.last_time >= b.last_time ? &a : &b;
        const arrival *const root = a.root_time >= b.root_time ? &a : &b;
        ((arrival *)out)[i] = (arrival){last->last_time, root->root_time, last->last, root->root};
    }
}

static const reducer merging = {.apply = merge, .operation = OPERATIONS, .unit = sizeof(arrival)};

/* A rank that left before the last one came cannot have waited for it, but may have for the root.
 */
static double blame_wait(const note *own, const arrival *all)
{
    const bool for_last = all->last_time <= own->left;
    const double until = for_last ? all->last_time : all->root_time;
    if (until <= own->arrived || until > own->left)
        return 0;
    blame *const culprit = &blames[for_last ? all->last : all->root];
    culprit->waits += until - own->arrived >= NOTICEABLE;
    culprit->seconds += until - own->arrived;
    return until - own->arrived;
}

static bool share_a_row(const note *a, const note *b)
{
    return a->collective == b->collective && a->path == b->path && a->algorithm == b->algorithm &&
           a->reason == b->reason;
}

static void settle(agreement *t, bool well)
{
    arrivals *const batch = (arrivals *)t;
    double waiting = 0;
    for (size_t i = 0; well && i < batch->count; i++) {
        const note *const own = &batch->own[i];
        waiting += blame_wait(own, &batch->shared[i]);
        if (waiting == 0 || (i + 1 < batch->count && share_a_row(own, own + 1)))
            continue;
        const choice made = {own->path, own->reason, .method.algorithm = own->algorithm};
        ledger_row row = ledger_row_for(own->collective, BLOCKING, &made);
        row.waiting = waiting;
        totals_add(&row);
        waiting = 0;
    }
    free(batch);
}

void lateness_flush(watch *w)
{
    arrivals *const batch = w->arrivals;
    if (!batch)
        return;
    w->arrivals = NULL;
    batch->agreement.ended = settle;
    progress_lock();
    agreement_start(&batch->agreement, w, LINE_ARRIVALS, batch->shared, sizeof batch->shared,
                    &merging);
    progress_unlock();
}

void lateness_note(watch *w, const visit *v)
{
    if (!w->arrivals)
        w->arrivals = job_allocate(1, sizeof *w->arrivals);
    const size_t i = w->arrivals->count++;
    const double arrived = v->arrived + clock_offset;
    const bool is_taken = v->made->path != PATH_HOST;
    w->arrivals->shared[i] = (arrival){arrived, v->is_root ? arrived : 0, job.rank, job.rank};
    w->arrivals->own[i] =
        (note){v->collective,   v->made->path, is_taken ? v->made->method.algorithm : NULL,
               v->made->reason, arrived,       v->left + clock_offset};
    if (i + 1 == BATCH) {
        lateness_flush(w);
    } else if (i % CALLS_BETWEEN_ADVANCES == 0 && agreements_are_pending()) {
        progress_lock();
        agreements_advance();
        progress_unlock();
    }
}

latecomer lateness_stop(void)
{
    host.MPI_Reduce(job.rank ? blames : MPI_IN_PLACE, job.rank ? NULL : blames, 2 * job.ranks,
                    MPI_DOUBLE, MPI_SUM, 0, job.world);
    latecomer late = {.rank = NOBODY};
    for (int rank = 0; rank < job.ranks; rank++)
        if (blames[rank].waits > (double)late.waits)
            late = (latecomer){rank, (uint64_t)blames[rank].waits, blames[rank].seconds};
    free(blames);
    return late;
}
