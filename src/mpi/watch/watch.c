#include "mpi/watch/watch.h"

#include "mpi/host/errors.h"
#include "mpi/host/job.h"
#include "mpi/host/progress.h"

#include <stdio.h>
#include <stdlib.h>

static bool watching;
static LIST_HEAD(, watch) open_watches;
static int keyval;
static void (*bid_farewell)(watch *, bool finalizing);
static TAILQ_HEAD(, agreement) agreements = TAILQ_HEAD_INITIALIZER(agreements);
static atomic_bool pending_agreements;

/* The context keeps its tags from other communicators until the last agreement has ended. */
static void release(watch *w)
{
    if (--w->users)
        return;
    for (watch_line line = 0; line < LINES; line++)
        messenger_free(&w->lines[line]);
    context_release(w->context);
    free(w->repeats);
    free(w->members);
    free(w);
}

static void close_watch(watch *w, bool finalizing)
{
    bid_farewell(w, finalizing);
    w->context->watch = NULL;
    progress_lock();
    LIST_REMOVE(w, link);
    release(w);
    progress_unlock();
}

static int detach(MPI_Comm comm, int key, void *w, void *extra)
{
    (void)comm, (void)key, (void)extra;
    if (watching)
        close_watch(w, false);
    return MPI_SUCCESS;
}

void watches_start(void (*farewell)(watch *, bool finalizing))
{
    bid_farewell = farewell;
    watching = true;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, detach, &keyval, NULL);
}

void watch_rename(watch *w)
{
    int length = 0;
    PMPI_Comm_get_name(w->context->comm, w->name, &length);
    if (!length)
        snprintf(w->name, sizeof w->name, "an unnamed communicator of %d ranks", w->ranks);
}

static void list_members(watch *w, const context *x)
{
    const bool swapped = !context_group_is_first(x);
    w->members = job_allocate((size_t)w->ranks, sizeof *w->members);
    for (int i = 0; i < w->ranks; i++)
        w->members[i] = x->peers[(i + (swapped ? x->blank.ranks : 0)) % w->ranks];
    w->rank = x->blank.rank + (swapped ? x->blank.remote_ranks : 0);
}

watch *watch_of(context *x)
{
    const int ranks = x->blank.ranks + x->blank.remote_ranks;
    if (!watching || ranks == 1 || x->watch)
        return x->watch;
    watch *const w = x->watch = job_allocate(1, sizeof *w);
    *w = (watch){.context = x, .ranks = ranks, .users = 1};
    context_retain(x);
    list_members(w, x);
    for (watch_line line = 0; line < LINES; line++)
        messenger_init(&w->lines[line], w->members, ranks, x->tag, TAGS_WATCH + (int)line);
    watch_rename(w);
    progress_lock();
    LIST_INSERT_HEAD(&open_watches, w, link);
    progress_unlock();
    if (PMPI_Comm_set_attr(x->comm, keyval, w) != MPI_SUCCESS)
        abort_job("the host MPI could not set an attribute");
    return w;
}

void watches_end(void)
{
    if (!watching)
        return;
    while (!LIST_EMPTY(&open_watches))
        close_watch(LIST_FIRST(&open_watches), true);
    watching = false;
    PMPI_Comm_free_keyval(&keyval);
}

void agreement_start(agreement *t, watch *w, watch_line line, void *data, size_t bytes,
                     const reducer *merge)
{
    const method doubling = method_of(&ALLREDUCE_recursive_doubling);
    t->watch = w;
    t->call = (call){.problem = {.collective = ALLREDUCE,
                                 .ranks = w->ranks,
                                 .rank = w->rank,
                                 .bytes = bytes,
                                 .unit = merge->unit,
                                 .in_place = true},
                     .out = packed_buffer(data),
                     .reducer = merge};
    runner *const r = messenger_runner(&w->lines[line]);
    if (!r || !(t->run = run_create(r, &t->call, &doubling)))
        abort_job("out of memory");
    w->users++;
    TAILQ_INSERT_TAIL(&agreements, t, link);
    run_start(t->run);
    agreements_advance();
}

void agreements_advance(void)
{
    const watch *stuck = NULL; /* a line's agreements end in order */
    const reducer *stuck_kind = NULL;
    for (agreement *t = TAILQ_FIRST(&agreements), *next; t; t = next) {
        watch *const w = t->watch;
        const bool behind = stuck && w == stuck && t->call.reducer == stuck_kind;
        const status outcome = behind ? STATUS_PENDING : run_advance(t->run);
        next = TAILQ_NEXT(t, link);
        if (outcome == STATUS_PENDING) {
            stuck = w;
            stuck_kind = t->call.reducer;
            continue;
        }
        TAILQ_REMOVE(&agreements, t, link);
        run_destroy(t->run);
        t->ended(t, outcome == STATUS_DONE);
        release(w);
    }
    atomic_store_explicit(&pending_agreements, !TAILQ_EMPTY(&agreements), memory_order_relaxed);
}

bool agreements_are_pending(void)
{
    return atomic_load_explicit(&pending_agreements, memory_order_relaxed);
}
