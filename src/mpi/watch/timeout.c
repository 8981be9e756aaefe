#include "mpi/watch/timeout.h"

#include "diagnostics/names.h"
#include "mpi/host/errors.h"
#include "mpi/host/job.h"
#include "mpi/watch/clock.h"
#include "mpi/watch/progress_query.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

/* Seconds. A longer gap between two looks at the clock was spent outside MPI. */
#define LOOK_EVERY 0.01
#define LONGEST_GAP 0.25
#define TIME_TO_ANSWER 0.5
/* Higher ranks wait a little longer, so that one speaks for all. */
#define HEAD_START 0.1

typedef struct open_call {
    ticket ticket;
    const context *context;
    const watch *watch; /* NULL for the start of a persistent request */
    collective collective;
    form form;
    uint64_t number;
    double began; /* on the clock of `waited` */
    bool told;
    TAILQ_ENTRY(open_call) link;
} open_call;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* never held in an MPI call */
static TAILQ_HEAD(, open_call) open_calls = TAILQ_HEAD_INITIALIZER(open_calls);
static ticket last_ticket;
static double waited; /* runs only while this rank is waiting in MPI */

/* Under the progress lock. */
static struct {
    ticket ticket; /* 0: there is none */
    error_text subject;
    attendance *ranks;
    size_t count;
    uint32_t call;
    double verdict_at;
} inquiry;
static double last_look, end_job_at;

static int counter_at(int tag, bool counts_starts)
{
    return 2 * (tag / CONTEXT_TAGS) + counts_starts;
}

static int counter_of(const open_call *c, int tag)
{
    return counter_at(tag, !c->watch);
}

static bool has_reached(uint32_t calls, uint32_t number)
{
    return calls - number <= INT32_MAX;
}

/* The later calls of that sequence are stuck for the same reason. */
static void keep_quiet(int counter, uint32_t number)
{
    pthread_mutex_lock(&lock);
    for (open_call *c = TAILQ_FIRST(&open_calls); c; c = TAILQ_NEXT(c, link))
        c->told |=
            counter_of(c, c->context->tag) == counter && has_reached((uint32_t)c->number, number);
    pthread_mutex_unlock(&lock);
}

void timeout_start(void)
{
    progress_query_start(keep_quiet);
}

void timeout_stop(void)
{
    progress_query_stop();
    free(inquiry.ranks);
}

static ticket enter(open_call call)
{
    open_call *const c = job_allocate(1, sizeof *c);
    progress_query_counters()[counter_of(&call, call.context->tag)] = (uint32_t)call.number;
    pthread_mutex_lock(&lock);
    call.ticket = ++last_ticket;
    call.began = waited;
    *c = call;
    TAILQ_INSERT_TAIL(&open_calls, c, link);
    pthread_mutex_unlock(&lock);
    return call.ticket;
}

ticket timeout_enter(const watch *w, collective which, form shape)
{
    return enter((open_call){
        .context = w->context, .watch = w, .collective = which, .form = shape, .number = w->calls});
}

void timeout_prepare_starts(const context *own)
{
    progress_query_counters()[counter_at(own->tag, true)] = 0;
}

ticket timeout_enter_start(const context *own, collective which)
{
    return enter((open_call){.context = own,
                             .collective = which,
                             .form = PERSISTENT,
                             .number = progress_query_counters()[counter_at(own->tag, true)] + 1u});
}

static open_call *find(ticket t)
{
    open_call *c = TAILQ_FIRST(&open_calls);
    while (c && c->ticket != t)
        c = TAILQ_NEXT(c, link);
    return c;
}

static void close_call(open_call *c)
{
    TAILQ_REMOVE(&open_calls, c, link);
    free(c);
}

void timeout_leave(ticket t)
{
    pthread_mutex_lock(&lock);
    open_call *const c = find(t);
    if (c)
        close_call(c);
    pthread_mutex_unlock(&lock);
}

/* Calls that are still pending lose their watch, so they are not timed any more. */
void timeout_forget(const watch *w)
{
    pthread_mutex_lock(&lock);
    for (open_call *c = TAILQ_FIRST(&open_calls), *next; c; c = next) {
        next = TAILQ_NEXT(c, link);
        if (c->watch == w)
            close_call(c);
    }
    pthread_mutex_unlock(&lock);
    progress_query_counters()[counter_at(w->context->tag, false)] = 0;
}

static void open_inquiry(const open_call *c)
{
    const context *const x = c->context;
    const address *const members = c->watch ? c->watch->members : x->peers;
    inquiry.ticket = c->ticket;
    inquiry.call = (uint32_t)c->number;
    inquiry.verdict_at = waited + TIME_TO_ANSWER;
    inquiry.count = (size_t)x->blank.ranks + (size_t)x->blank.remote_ranks;
    inquiry.ranks = job_allocate(inquiry.count, sizeof *inquiry.ranks);
    for (size_t i = 0; i < inquiry.count; i++)
        inquiry.ranks[i] =
            (attendance){members[i].world_rank, counter_of(c, members[i].tag), 0, false};
    const function_text function = function_name(c->collective, c->form);
    if (c->watch)
        set_error(&inquiry.subject, "%s call %" PRIu64 " on %s", function.text, c->number,
                  c->watch->name);
    else
        set_error(&inquiry.subject, "start %" PRIu64 " of a request from %s", c->number,
                  function.text);
}

/* Opens an inquiry into the first call that is overdue, if any. */
static bool find_overdue(void)
{
    const int turn = (int)bit_width((unsigned)job.rank + 1);
    const double patience = job.settings.timeout + HEAD_START * (2 * turn - 2 + job.rank % 2);
    pthread_mutex_lock(&lock);
    const open_call *c = TAILQ_FIRST(&open_calls);
    while (c && c->told)
        c = TAILQ_NEXT(c, link);
    const bool overdue = c && waited - c->began >= patience;
    const int counter = overdue ? counter_of(c, c->context->tag) : 0;
    if (overdue)
        open_inquiry(c);
    pthread_mutex_unlock(&lock);
    if (overdue)
        keep_quiet(counter, inquiry.call);
    return overdue;
}

/* Names the ranks that are known not to have entered, or else those of whom nothing is known. */
static size_t name_absent(error_text *to, bool known)
{
    int *const ranks = job_allocate(2 * inquiry.count, sizeof *ranks), *const world =
                                                                           ranks + inquiry.count;
    size_t count = 0;
    bool renumbered = false;
    for (size_t i = 0; i < inquiry.count; i++) {
        const attendance *const a = &inquiry.ranks[i];
        if (a->known != known || (known && has_reached(a->calls, inquiry.call)))
            continue;
        ranks[count] = (int)i;
        renumbered |= (world[count++] = a->world_rank) != (int)i;
    }
    *to->text = '\0';
    name_ranks(to, ranks, count, count);
    if (renumbered) {
        append_error(to, " (world ");
        name_ranks(to, world, count, count);
        append_error(to, ")");
    }
    free(ranks);
    return count;
}

static void tell_verdict(void)
{
    error_text absent, silent, verdict = {""};
    const size_t absentees = name_absent(&absent, true), unknown = name_absent(&silent, false);
    if (absentees)
        set_error(&verdict, "%s ha%s not entered it%s", absent.text, absentees == 1 ? "s" : "ve",
                  unknown ? "; " : "");
    if (unknown)
        append_error(&verdict, "no word from %s, probably busy outside MPI's collectives",
                     silent.text);
    if (!absentees && !unknown)
        set_error(&verdict,
                  "all ranks have made that many calls; see with --check that they agree");
    log_line("%s has waited %g s: %s", inquiry.subject.text, job.settings.timeout, verdict.text);
}

static void close_inquiry(double now)
{
    pthread_mutex_lock(&lock);
    const bool stuck = find(inquiry.ticket);
    pthread_mutex_unlock(&lock);
    if (stuck)
        tell_verdict();
    if (stuck && !job.settings.waits_after_timeout && end_job_at == 0)
        end_job_at = now + 2 * TIME_TO_ANSWER; /* ranks stuck in other calls may speak too */
    progress_query_ask(NULL, 0, 0);
    free(inquiry.ranks);
    inquiry.ranks = NULL;
    inquiry.ticket = 0;
}

void timeout_advance(void)
{
    const double now = monotonic_seconds(), gap = now - last_look;
    if (gap < LOOK_EVERY)
        return;
    last_look = now;
    pthread_mutex_lock(&lock);
    waited += gap < LONGEST_GAP ? gap : LOOK_EVERY;
    pthread_mutex_unlock(&lock);
    progress_query_advance();
    if (end_job_at > 0 && now >= end_job_at)
        abort_job("ending the job; with --timeout=SECONDS,wait it would go on");
    if (!inquiry.ticket && find_overdue())
        progress_query_ask(inquiry.ranks, inquiry.count, inquiry.call);
    else if (inquiry.ticket && waited >= inquiry.verdict_at)
        close_inquiry(now);
}
