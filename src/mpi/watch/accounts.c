#include "mpi/watch/accounts.h"

#include "mpi/comm/communicators.h"
#include "mpi/gpu/place.h"
#include "mpi/host/functions.h"
#include "mpi/host/job.h"
#include "mpi/host/progress.h"
#include "mpi/watch/call_bytes.h"
#include "mpi/watch/check.h"
#include "mpi/watch/lateness.h"
#include "mpi/watch/repeats.h"
#include "mpi/watch/totals.h"

/* Once all ranks have started them, agreements end this soon, unless the ranks made different
 * calls.
 */
#define LONGEST_AGREEMENT 5.0

/* A call that lasts longer says nothing of those that went untimed. */
#define LONGEST_SAMPLE 20e-6

static bool watching, counting, tracing, timing;

bool accounts_open(error_text *why)
{
    counting = job.settings.counted;
    tracing = *job.settings.trace_file;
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
        totals_start();
    if ((timing = job.settings.timeout > 0))
        timeout_start();
    /* A repeat may try the fast path twice, and gpu_calls.h must count each call once. */
    if (counting && !tracing && !timing && !job.settings.compare && !job.settings.check &&
        !gpus.host_is_aware)
        repeats_start();
    watches_start(farewell);
    context *const world = context_of(MPI_COMM_WORLD);
    if (world &&
        !world->declined) /* a rank that makes no call at all must still say that it ends */
        watch_of(world);
    if (job.settings.check || timing) {
        pending_keep_watch(keep_watch);
        progress_arm();
    }
}

void accounts_begin(entry *e)
{
    if (!job.settings.watched)
        return;
    e->started = counting ? clock_now() : 0;
    e->watch = NULL;
    e->ticket = timing ? timeout_enter_start(e->own_context, e->collective) : 0;
}

/* A communicator may be named at any time, and asking costs as much as a short call. */
static const char *label_of(watch *w, const context *x)
{
    if (!w)
        return x->comm == MPI_COMM_WORLD ? "MPI_COMM_WORLD" : "a communicator of one rank";
    if (++w->counted_calls >= w->next_naming) {
        w->next_naming = 2 * w->counted_calls;
        watch_rename(w);
        w->label = tallies_label(w->name);
    }
    return w->label;
}

__attribute__((noinline)) static void supervise(entry *e, context *x, const arguments *a)
{
    if (!check_is_valid(x, a))
        return;
    e->watch->calls++;
    watch_rename(e->watch);
    if (timing)
        e->ticket = timeout_enter(e->watch, e->collective, e->form);
    if (job.settings.check)
        check_call(e->watch, a);
}

/* Hosts pass over an empty call, so some programs make it on some ranks only. */
static bool is_made_by_all(const entry *e)
{
    if (is_neighborhood(e->collective))
        return !e->watch->context->topology.has_loner;
    return e->bytes || e->collective == BARRIER || only_pairs_know_sizes(e->collective) ||
           e->watch->context->blank.remote_ranks;
}

/* In this rank's larger buffer. */
static size_t blocks_in(collective which, const problem *x, bool is_root)
{
    const neighborhood *const n = x->neighborhood;
    if (is_neighborhood(which) && n)
        return larger(larger((size_t)n->sources.degree, 1),
                      traits_of(which)->personal ? (size_t)n->destinations.degree : 0);
    return has_rank_blocks(which) && (!collective_has_root(which) || is_root) ? (size_t)peers_of(x)
                                                                              : 1;
}

ALWAYS_INLINE void enter(entry *e, context *x, const arguments *a)
{
    const bool rooted = collective_has_root(a->collective);
    e->watch = x->watch ? x->watch : watch_of(x);
    e->is_root = rooted && a->root == (x->blank.remote_ranks ? MPI_ROOT : x->blank.rank);
    e->blocks = blocks_in(a->collective, &x->blank, e->is_root);
    if (counting)
        e->communicator = label_of(e->watch, x);
    if (e->watch && (timing || job.settings.check))
        supervise(e, x, a);
}

void accounts_enter(entry *e, context *x, const arguments *a)
{
    if (!e->watch)
        enter(e, x, a);
}

/* The call enters before its time begins, so that neither side is charged with being watched. */
__attribute__((noinline)) static void take_turn(entry *e, const arguments *a)
{
    if ((e->turn = turn_take(a)) != NO_TURN && !timing && !job.settings.check)
        enter(e, context_of(a->comm), a);
}

void accounts_call(entry *e, const arguments *a, const void *returns_to)
{
    e->collective = a->collective;
    e->form = a->form;
    e->arguments = a;
    e->own_context = NULL;
    e->communicator = NULL;
    e->blocks = 0;
    e->watch = NULL;
    e->ticket = 0;
    e->turn = NO_TURN;
    e->site = NULL;
    if (!counting)
        return;
    e->site = site_of(returns_to, (uintptr_t)a);
    if (job.settings.compare)
        take_turn(e, a);
    e->started = clock_now();
}

/* Whether every rank of the job has had to wait for every other. */
static bool has_met_world(const entry *e)
{
    const collective which = e->collective;
    return e->watch->ranks == job.ranks && !e->watch->context->blank.remote_ranks &&
           (which == BARRIER ||
            (e->bytes && (which == ALLREDUCE || which == ALLGATHER || which == ALLTOALL)));
}

static void offer_repeat(const entry *e, call_tally *t, size_t block_bytes, double now)
{
    const arguments *const a = e->arguments;
    const repeat r = {e->site,         a->send.count, a->receive.count, a->send.type,
                      a->receive.type, a->root,       e->is_root,       t,
                      e->bytes,        block_bytes,   e->watch};
    repeats_note(e->watch, may_repeat(a) && e->is_fast && e->choice.path == PATH_NODE ? &r : NULL,
                 now);
}

static void count(const entry *e, double now)
{
    const choice *const made = &e->choice;
    const size_t block_bytes = quotient(e->bytes, e->blocks);
    const double seconds = now > e->started ? now - e->started : 0;
    tallies_lock();
    call_tally *const t = tally_of((call_kind){
        e->site, e->communicator, made->path == PATH_HOST ? NULL : made->method.algorithm,
        made->reason, e->collective, e->form, made->path, size_class_of(block_bytes)});
    const uint32_t others = seconds < LONGEST_SAMPLE ? t->untimed : 0;
    tally_count(t, e->is_fast, e->bytes, block_bytes);
    t->untimed -= others;
    t->sums.seconds += seconds * (1 + others);
    const trace_place traced = tracing ? trace_note(t, e->bytes, e->started, now) : 0;
    tallies_unlock();
    if (e->form != BLOCKING || !e->watch || !is_made_by_all(e))
        return;
    lateness_note(e->watch, (visit){t, e->started, now, traced, 1 + others, .turn = e->turn},
                  e->is_root);
    if (repeats.is_on)
        offer_repeat(e, t, block_bytes, now);
    if (clocks_drift && has_met_world(e))
        clocks_note_meeting(e->watch->context->comm == MPI_COMM_WORLD);
}

static void leave(const entry *e)
{
    if (timing && e->ticket)
        timeout_leave(e->ticket);
}

void accounts_end(const entry *e)
{
    leave(e);
    if (counting && e->site)
        count(e, clock_now());
}

/* The host is not charged with the time in which Tutti found that it would have served the call. */
void accounts_hand_on(entry *e)
{
    if (e->choice.reason == hosts_turn_reason)
        e->started = clock_now();
    else
        e->turn = NO_TURN;
}

static const char *name_of(MPI_Comm comm)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length = 0;
    PMPI_Comm_get_name(comm, name, &length);
    return length ? tallies_label(name) : "an unnamed communicator";
}

void accounts_end_on_host(entry *e, const arguments *a, int code)
{
    leave(e);
    if (!counting || !e->site)
        return;
    const double now = clock_now();
    if (!e->communicator)
        e->communicator = code ? "an unknown communicator" : name_of(a->comm);
    if (!e->bytes) {
        const call_size size = code ? (call_size){0, 1} : size_of_call(a);
        e->bytes = size.bytes;
        e->blocks = size.blocks;
    }
    count(e, now);
}

void accounts_abandon(const entry *e)
{
    leave(e);
    if (counting && e->turn != NO_TURN && e->watch)
        turn_give_back(e->watch, e->collective);
}

void accounts_persist(entry *e, const context *own)
{
    leave(e);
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
    const double ended = counting ? clock_now() : 0;
    if (!watching) {
        if (counting)
            totals_report(ended, false);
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
        totals_report(ended, true);
}
