#include "mpi/watch/check.h"

#include "diagnostics/call_signature.h"
#include "mpi/datatype/describe.h"
#include "mpi/host/errors.h"
#include "mpi/host/job.h"
#include "mpi/host/progress.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    agreement agreement; /* first, so that its function can find the rest */
    call_signature call_signature;
    uint64_t number;
    atomic_bool *passed; /* or NULL, if nobody waits */
} comparison;

static void merge(const reducer *r, void *out, const void *left, const void *right, size_t count)
{
    (void)r, (void)count;
    call_signature_merge(out, left, right);
}

static const reducer merging = {
    .apply = merge, .operation = OPERATIONS, .unit = sizeof(call_signature)};

/* All ranks get the verdict. The first speaks, and the others only if it is away. */
static void judge(agreement *t, bool well)
{
    comparison *const c = (comparison *)t;
    error_text why, whole;
    if (!well)
        abort_job("the messages of --check have failed");
    if (!call_signature_agrees(&c->call_signature, &why)) {
        set_error(&whole, "%s call %" PRIu64 " on %s: %s",
                  call_signature_function(&c->call_signature).text, c->number, t->watch->name,
                  why.text);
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
    c->agreement.ended = judge;
    c->number = number;
    c->passed = passed;
    progress_lock();
    agreement_start(&c->agreement, w, LINE_CHECKS, &c->call_signature, sizeof c->call_signature,
                    &merging);
    progress_unlock();
}

/* Describing a call moves no data. */
static bool take_call_signature(const context *x, const arguments *a, int rank,
                                call_signature *result)
{
    invocation v;
    v.references = NULL;
    v.call.problem = x->blank;
    const bool valid = invocation_describe(&v, a) == MPI_SUCCESS;
    if (valid && result)
        call_signature_of_call(result, &v.call, a->form, rank);
    invocation_release(&v);
    return valid;
}

bool check_is_valid(const context *x, const arguments *a)
{
    return take_call_signature(x, a, 0, NULL);
}

void check_call(watch *w, const arguments *a)
{
    comparison *const c = job_allocate(1, sizeof *c);
    if (!take_call_signature(w->context, a, w->rank, &c->call_signature))
        abort_job("out of memory");
    const bool waits = a->form != NONBLOCKING;
    atomic_bool passed = !waits;
    compare(c, w, w->calls, waits ? &passed : NULL);
    for (unsigned turns = 0; !passed;) {
        node_idle(&job.node, &turns);
        progress_lock();
        agreements_advance();
        progress_unlock();
    }
}

void check_leaving(watch *w, bool finalizing)
{
    comparison *const c = job_allocate(1, sizeof *c);
    call_signature_of_leaving(&c->call_signature, finalizing, w->rank);
    compare(c, w, w->calls + 1, NULL);
}
