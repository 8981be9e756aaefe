#include "mpi/watch/lateness.h"

#include "mpi/host/errors.h"
#include "mpi/host/functions.h"
#include "mpi/host/progress.h"
#include "mpi/watch/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Batches grow, so that a short-lived communicator pays little and a busy one seldom. */
enum { FIRST_BATCH = 64, LONGEST_BATCH = 4096, BETWEEN_LOOKS = 64 };
/* Shorter waits add to the seconds, but do not make a rank late. */
#define NOTICEABLE 10e-6

typedef struct {
    double waits, seconds;
} blame;

static blame *blames; /* by world rank */
static reducer latest = {.operation = OP_MAX, .element = ELEMENT_I64, .unit = sizeof(arrival)};

static double units_per_second;
static int rank_bits;

/* 2^54 nanoseconds are over half a year. Large jobs give up the last digits for their ranks. */
void lateness_start(void)
{
    rank_bits = (int)bit_width((unsigned)job.ranks);
    units_per_second = ldexp(1e9, rank_bits < 8 ? 0 : 8 - rank_bits);
    blames = job_allocate((size_t)job.ranks, sizeof *blames);
    latest.kernel = reduce_kernel_for(latest.operation, latest.element);
}

static arrival arrival_at(double time, bool is_bound)
{
    const uint64_t units = (uint64_t)(int64_t)(time * units_per_second);
    return (arrival)((2 * units + is_bound) << rank_bits) | job.rank;
}

static double time_of(arrival a)
{
    return (double)(a >> (rank_bits + 1)) / units_per_second;
}

/* When the wait for this arrival ended, or 0 if the call cannot have waited for it. Only short
 * calls go untimed, so where one lasts long at another rank, that rank has waited. */
static double end_of_wait(const visit *own, arrival a)
{
    if (time_of(a) <= own->left)
        return time_of(a);
    return (a >> rank_bits & 1) && own->left - own->arrived >= NOTICEABLE ? own->left : 0;
}

/* A rank that left before the last one came may still have waited for the root. */
static double blame_wait(const visit *own, const arrival *all)
{
    const bool for_root =
        end_of_wait(own, *all) == 0 && collective_has_root((collective)own->tally->kind.collective);
    const double until = end_of_wait(own, all[for_root]), seconds = until - own->arrived;
    const int culprit = (int)(all[for_root] & (((arrival)1 << rank_bits) - 1));
    const bool is_remote = clocks_drift && job.homes[culprit].node != job.homes[job.rank].node;
    if (seconds <= (is_remote ? clock_doubt(until) : 0))
        return 0;
    blames[culprit].waits += seconds >= NOTICEABLE;
    blames[culprit].seconds += seconds * own->weight;
    return seconds;
}

/* If there was a pause since the last timed call, any of the calls may have come after it. */
static void date_untimed(watch *w, double now)
{
    arrivals *const batch = w->arrivals;
    const bool paused =
        now - w->last_timed > NOTICEABLE + DENSE_SPACING * (double)(batch->count - batch->dated);
    const arrival own = arrival_at(paused ? now : w->last_timed, paused);
    for (size_t i = batch->dated; i < batch->count; i++)
        batch->shared[i] = -batch->shared[i] & own;
    batch->dated = batch->count;
}

void lateness_note(watch *w, visit v, bool is_root)
{
    const bool has_root = collective_has_root((collective)v.tally->kind.collective);
    if (w->arrivals && w->arrivals->dated < w->arrivals->count)
        date_untimed(w, v.arrived);
    lateness_note_untimed(w, has_root, is_root);
    arrivals *const batch = w->arrivals;
    v.place = (uint32_t)batch->dated;
    batch->shared[v.place] = arrival_at(v.arrived, false);
    batch->shared[v.place + 1] = is_root ? batch->shared[v.place] : 0;
    batch->dated = batch->count;
    batch->visits[batch->visit_count++] = v;
    w->last_timed = v.left;
}

static void settle(agreement *t, bool well)
{
    arrivals *const batch = (arrivals *)t;
    tallies_lock();
    for (size_t i = 0; well && i < batch->visit_count; i++) {
        const visit *const own = &batch->visits[i];
        const call_kind *const kind = &own->tally->kind;
        const double waiting = blame_wait(own, &batch->shared[own->place]);
        own->tally->sums.waiting += waiting * own->weight;
        if (own->traced)
            trace_note_wait(own->traced, waiting);
        if (own->turn != NO_TURN) {
            own->tally->compared_calls += own->turn == TUTTIS_TURN;
            turn_note((collective)kind->collective, (unsigned)kind->size_class, own->turn,
                      own->left - own->arrived - waiting);
        }
    }
    tallies_unlock();
    free(batch);
}

void lateness_flush(watch *w)
{
    arrivals *const batch = w->arrivals;
    if (!batch)
        return;
    date_untimed(w, clock_now());
    w->arrivals = NULL;
    memset(batch->shared + batch->count, 0, (batch->room - batch->count) * sizeof(arrival));
    batch->agreement.ended = settle;
    progress_lock();
    agreement_start(&batch->agreement, w, LINE_ARRIVALS, batch->shared,
                    batch->room * sizeof *batch->shared, &latest);
    progress_unlock();
}

/* Most visits stay unused, so they are not cleared. */
static void begin_batch(watch *w)
{
    const size_t room = w->batch = smaller(larger(2 * w->batch, FIRST_BATCH), LONGEST_BATCH);
    arrivals *const batch = w->arrivals =
        malloc(sizeof *batch + room * (sizeof(arrival) + sizeof(visit)));
    if (!batch)
        abort_job("no memory for the report");
    *batch = (arrivals){.room = room, .visits = (visit *)(batch->shared + room)};
}

void lateness_advance(watch *w)
{
    if (w->arrivals && w->arrivals->count + 2 > w->arrivals->room) {
        lateness_flush(w);
    } else if (agreements_are_pending()) {
        progress_lock();
        agreements_advance();
        progress_unlock();
    }
    if (!w->arrivals)
        begin_batch(w);
    w->arrivals->next_look = smaller(w->arrivals->count + BETWEEN_LOOKS, w->arrivals->room - 1);
}

void lateness_stop(report_facts *facts)
{
    host.MPI_Reduce(job.rank ? blames : MPI_IN_PLACE, job.rank ? NULL : blames, 2 * job.ranks,
                    MPI_DOUBLE, MPI_SUM, 0, job.world);
    for (int rank = 0; rank < job.ranks; rank++) {
        const latecomer late = {rank, (uint64_t)blames[rank].waits, blames[rank].seconds};
        if (late.waits > facts->most_often_late.waits)
            facts->most_often_late = late;
        if (late.waits && late.seconds > facts->most_waited_for.seconds)
            facts->most_waited_for = late;
    }
    free(blames);
}
