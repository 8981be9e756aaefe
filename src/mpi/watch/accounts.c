#include "mpi/watch/accounts.h"

#include "mpi/comm/communicators.h"
#include "mpi/host/functions.h"
#include "mpi/host/job.h"
#include "mpi/host/progress.h"
#include "mpi/watch/check.h"
#include "mpi/watch/lateness.h"
#include "mpi/watch/totals.h"

/* Once all ranks have started them, agreements end this soon, unless the ranks made different
 * calls.
 */
#define LONGEST_AGREEMENT 5.0

static bool watching, counting, timing, can_agreement;

bool accounts_open(error_text *why)
{
    can_agreement = job.world; /* a lone session has none */
    counting = job.settings.report;
    return totals_open(why);
}

static void farewell(watch *w, bool finalizing)
{
    if (job.settings.check)
        check_leaving(w, finalizing);
    if (timing && !finalizing)
        timeout_forget(w);
    lateness_flush(w);
}

static void keep_watch(void)
{
    if (job.settings.check)
        agreements_advance();
    if (timing)
        timeout_advance();
}

void accounts_start(void)
{
    if (!(watching = job.settings.watched))
        return;
    if (counting)
        lateness_start();
    if ((timing = job.settings.timeout > 0))
        timeout_start();
    watches_start(farewell);
    context *const world = context_of(MPI_COMM_WORLD);
    if (!world->declined) /* a rank that makes no call at all must still say that it ends */
        watch_of(world);
    if (job.settings.check || timing)
        progress_keep_watch(keep_watch);
}

void accounts_begin(entry *e)
{
    if (!job.settings.watched)
        return;
    e->started = counting ? monotonic_seconds() : 0;
    e->watch = NULL;
    e->ticket = timing && e->own_context ? timeout_enter_start(e->own_context, e->collective) : 0;
}

static void find_watch(entry *e, context *x, int root)
{
    e->watch = watch_of(x);
    e->is_root = collective_has_root(e->collective) &&
                 root == (x->blank.remote_ranks ? MPI_ROOT : x->blank.rank);
}

void accounts_enter(entry *e, context *x, const arguments *a)
{
    find_watch(e, x, a->root);
    if (!e->watch || !(timing || job.settings.check) || !check_is_valid(x, a))
        return;
    e->watch->calls++;
    watch_rename(e->watch);
    if (timing)
        e->ticket = timeout_enter(e->watch, e->collective, e->form);
    if (job.settings.check)
        check_call(e->watch, a);
}

__attribute__((noinline)) static void count(const entry *e)
{
    const double now = monotonic_seconds();
    ledger_row row = ledger_row_for(e->collective, e->form, &e->choice);
    row.calls = 1;
    row.fast_calls = e->is_fast;
    row.bytes = e->bytes;
    row.seconds = now - e->started;
    totals_add(&row);
    if (e->form == BLOCKING && e->watch && can_agreement)
        lateness_note(e->watch, &(visit){e->collective, &e->choice, e->is_root, e->started, now});
}

void accounts_abandon(const entry *e)
{
    if (timing && e->ticket)
        timeout_leave(e->ticket);
}

void accounts_end(const entry *e)
{
    accounts_abandon(e);
    if (counting)
        count(e);
}

void accounts_persist(entry *e, const context *own)
{
    accounts_abandon(e);
    e->own_context = own;
    if (timing)
        timeout_prepare_starts(own);
}

static void advance_agreements(unsigned *turns)
{
    progress_lock();
    agreements_advance();
    progress_unlock();
    node_idle(&job.node, turns);
}

/* Until all ranks have come, this one still answers for its calls. */
static void end_watches(void)
{
    MPI_Request everyone;
    unsigned turns = 0;
    watches_end();
    host.MPI_Ibarrier(job.world, &everyone);
    for (int arrived = 0; !arrived; host.MPI_Test(&everyone, &arrived, MPI_STATUS_IGNORE))
        advance_agreements(&turns);
    const double deadline = monotonic_seconds() + LONGEST_AGREEMENT;
    while (agreements_are_pending() && monotonic_seconds() < deadline)
        advance_agreements(&turns);
}

void accounts_close(void)
{
    if (!watching) {
        if (counting)
            totals_report((latecomer){.rank = NOBODY});
        counting = false;
        return;
    }
    end_watches();
    progress_lock();
    const bool timed = timing, counted = counting;
    timing = counting = job.settings.check = false;
    progress_unlock();
    if (timed)
        timeout_stop();
    if (counted)
        totals_report(lateness_stop());
}
