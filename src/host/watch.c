#include "host/watch.h"

#include "host/errors.h"
#include "host/job.h"
#include "host/progress.h"

#include <stdio.h>
#include <stdlib.h>

enum { PROMISED_TAGS = 32768 };

static watch **by_tag; /* NULL when not watching */
static int keyval;
static void (*bid_farewell)(watch *, bool finalizing);
static ballot *oldest, **after_newest = &oldest;
static atomic_bool pending_ballots;

bool watches_are_possible(void)
{
    int *largest, found = 0;
    PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void *)&largest, &found);
    return found && *largest >= 2 * PROMISED_TAGS - 1;
}

/* The context keeps its tags from other communicators until the last ballot has ended. */
static void release(watch *w)
{
    if (--w->users)
        return;
    for (watch_line line = 0; line < LINES; line++)
        messenger_free(&w->lines[line]);
    context_release(w->context);
    free(w->members);
    free(w);
}

static void close_watch(watch *w, bool finalizing)
{
    bid_farewell(w, finalizing);
    by_tag[w->context->tag / 2] = NULL;
    progress_lock();
    release(w);
    progress_unlock();
}

static int detach(MPI_Comm comm, int key, void *w, void *extra)
{
    (void)comm, (void)key, (void)extra;
    if (by_tag)
        close_watch(w, false);
    return MPI_SUCCESS;
}

void watches_start(void (*farewell)(watch *, bool finalizing))
{
    bid_farewell = farewell;
    by_tag = job_allocate(PROMISED_TAGS / 2, sizeof *by_tag);
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, detach, &keyval, NULL);
}

void watch_rename(watch *w)
{
    int length = 0;
    PMPI_Comm_get_name(w->context->comm, w->name, &length);
    if (!length)
        snprintf(w->name, sizeof w->name, "an unnamed communicator of %d ranks", w->ranks);
}

/* Of two groups, the one with the lower first rank comes first. */
static void list_members(watch *w, const context *x)
{
    const bool swapped =
        x->blank.remote_ranks && x->peers[x->blank.ranks].world_rank < x->peers[0].world_rank;
    w->members = job_allocate((size_t)w->ranks, sizeof *w->members);
    for (int i = 0; i < w->ranks; i++)
        w->members[i] = x->peers[(i + (swapped ? x->blank.ranks : 0)) % w->ranks];
    w->rank = x->blank.rank + (swapped ? x->blank.remote_ranks : 0);
}

watch *watch_of(context *x)
{
    const int ranks = x->blank.ranks + x->blank.remote_ranks;
    if (!by_tag || ranks == 1)
        return NULL;
    if (by_tag[x->tag / 2])
        return by_tag[x->tag / 2];
    watch *const w = by_tag[x->tag / 2] = job_allocate(1, sizeof *w);
    *w = (watch){.context = x, .ranks = ranks, .users = 1};
    context_retain(x);
    list_members(w, x);
    for (watch_line line = 0; line < LINES; line++)
        messenger_init(&w->lines[line], w->members, ranks, x->tag, PROMISED_TAGS + (int)line);
    watch_rename(w);
    if (PMPI_Comm_set_attr(x->comm, keyval, w) != MPI_SUCCESS)
        abort_job("the host MPI could not set an attribute");
    return w;
}

void watches_end(void)
{
    if (!by_tag)
        return;
    for (size_t i = 0; i < PROMISED_TAGS / 2; i++)
        if (by_tag[i])
            close_watch(by_tag[i], true);
    free((void *)by_tag);
    by_tag = NULL;
    PMPI_Comm_free_keyval(&keyval);
}

void ballot_start(ballot *t, watch *w, watch_line line, void *data, size_t bytes,
                  const reducer *merge)
{
    const method doubling = method_of(&catalogue[ALLREDUCE_recursive_doubling]);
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
    t->next = NULL;
    *after_newest = t;
    after_newest = &t->next;
    run_start(t->run);
    ballots_advance();
}

void ballots_advance(void)
{
    ballot **link = &oldest;
    const watch *stuck = NULL; /* a line's ballots end in order */
    const reducer *stuck_kind = NULL;
    for (ballot *t; (t = *link);) {
        watch *const w = t->watch;
        const bool behind = stuck && w == stuck && t->call.reducer == stuck_kind;
        const status outcome = behind ? STATUS_PENDING : run_advance(t->run);
        if (outcome == STATUS_PENDING) {
            stuck = w;
            stuck_kind = t->call.reducer;
            link = &t->next;
            continue;
        }
        *link = t->next;
        run_destroy(t->run);
        t->ended(t, outcome == STATUS_DONE);
        release(w);
    }
    after_newest = link;
    atomic_store_explicit(&pending_ballots, oldest != NULL, memory_order_relaxed);
}

bool ballots_are_pending(void)
{
    return atomic_load_explicit(&pending_ballots, memory_order_relaxed);
}
