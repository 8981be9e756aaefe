#include "host/check.h"

#include "host/errors.h"
#include "host/invocation.h"
#include "host/job.h"
#include "host/progress.h"
#include "report/census.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    ballot ballot; /* first, so that its function can find the rest */
    census census;
    uint64_t number;
    atomic_bool *passed; /* or NULL, if nobody waits */
} comparison;

static void merge(const reducer *r, void *out, const void *left, const void *right, size_t count)
{
    (void)r, (void)count;
    census_merge(out, left, right);
}

static const reducer merging = {.apply = merge, .operation = OPERATIONS, .unit = sizeof(census)};

/* All ranks get the verdict. The first speaks, and the others only if it is away. */
static void judge(ballot *t, bool well)
{
    comparison *const c = (comparison *)t;
    refusal why, whole;
    if (!well)
        abort_job("the messages of --check have failed");
    if (!census_agrees(&c->census, &why)) {
        refuse(&whole, "%s call %" PRIu64 " on %s: %s", census_function(&c->census).text, c->number,
               t->watch->name, why.text);
        for (int rank = t->watch->rank; rank; rank /= 2)
            sleep(2);
        abort_job(whole.text);
    }
    if (c->passed)
        *c->passed = true;
    free(c);
}

static void compare(comparison *c, watch *w, uint64_t number, atomic_bool *passed)
{
    c->ballot.ended = judge;
    c->number = number;
    c->passed = passed;
    progress_lock();
    ballot_start(&c->ballot, w, LINE_CHECKS, &c->census, sizeof c->census, &merging);
    progress_unlock();
}

/* Describing a call moves no data. */
static bool take_census(const context *x, const arguments *a, int rank, census *result)
{
    invocation v;
    v.holds = NULL;
    v.call.problem = x->blank;
    const bool valid = invocation_describe(&v, a) == MPI_SUCCESS;
    if (valid && result)
        census_of_call(result, &v.call, a->form, rank);
    invocation_release(&v);
    return valid;
}

bool check_is_valid(const context *x, const arguments *a)
{
    return take_census(x, a, 0, NULL);
}

void check_call(watch *w, const arguments *a)
{
    comparison *const c = job_allocate(1, sizeof *c);
    if (!take_census(w->context, a, w->rank, &c->census))
        abort_job("out of memory");
    const bool waits = a->form != NONBLOCKING;
    atomic_bool passed = !waits;
    compare(c, w, w->calls, waits ? &passed : NULL);
    for (unsigned turns = 0; !passed;) {
        node_idle(&job.node, &turns);
        progress_lock();
        ballots_advance();
        progress_unlock();
    }
}

void check_leaving(watch *w, bool finalizing)
{
    comparison *const c = job_allocate(1, sizeof *c);
    census_of_leaving(&c->census, finalizing, w->rank);
    compare(c, w, w->calls + 1, NULL);
}
