#include "host/serve.h"

#include "host/communicators.h"
#include "host/errors.h"
#include "host/fortran.h"
#include "host/job.h"
#include "host/request.h"
#include "node/collectives.h"
#include "node/exchange.h"
#include "report/names.h"

/* Running such a call at once instead could block, which MPI forbids. */
static void warn_of_host_order(const entry *e, const char *reason)
{
    static atomic_bool warned;
    if (!atomic_exchange(&warned, true))
        complain("--reproducible does not hold for %s, which rank %d hands to the host: %s",
                 function_name(e->collective, e->form).text, job.rank, reason);
}

static int hand_on(entry *e, const char *reason)
{
    e->choice.path = PATH_HOST;
    e->choice.reason = reason;
    if (job.settings.reproducible && collective_reduces(e->collective))
        warn_of_host_order(e, reason);
    return HANDED_ON;
}

/* Returns an error class, HANDED_ON, or MPI_SUCCESS with one of Tutti's paths in e->choice. */
static int decide(invocation *v, const context *x, const arguments *a, entry *e)
{
    v->call.problem = x->blank;
    const int error = invocation_describe(v, a);
    e->bytes = v->bytes;
    if (error)
        return error;
    if (v->undefined_operation)
        return hand_on(e, "MPI does not define the operation on this datatype");
    v->call.problem.shares_memory =
        a->form == BLOCKING && x->team && v->call.problem.unit <= LARGEST_UNIT;
    choose(&e->choice, &job.settings, &x->can, &v->call, a->form);
    return e->choice.path == PATH_HOST ? HANDED_ON : MPI_SUCCESS;
}

/* The lane is shared with pending requests. */
static status run_on_device(context *x, const call *c, const choice *made)
{
    work w;
    progress_lock();
    const bool created = work_create(&w, x, c, made, BLOCKING);
    status outcome = created ? work_start(&w) : STATUS_NO_MEMORY;
    for (unsigned turns = 0; outcome == STATUS_PENDING; outcome = work_advance(&w)) {
        progress_unlock();
        node_idle(&job.node, &turns);
        progress_lock();
    }
    if (created)
        work_destroy(&w);
    progress_unlock();
    return outcome;
}

static int serve_blocking(context *x, const arguments *a, entry *e)
{
    invocation v;
    v.holds = NULL;
    int error = decide(&v, x, a, e);
    if (!error) {
        invocation_load(&v);
        const status outcome = e->choice.path == PATH_NODE  ? node_run(x->team, &v.call)
                               : e->choice.path == PATH_P2P ? run_messages(x, &v.call, &e->choice)
                                                            : run_on_device(x, &v.call, &e->choice);
        if (!(error = error_class_of(outcome)))
            invocation_store(&v);
        accounts_end(e);
    }
    invocation_release(&v);
    return error;
}

/* Persistent requests may be started in any order, so each gets a context of its own. */
static int give_own_context(request *r, const arguments *a, entry *e)
{
    r->own_context = context_open(a->comm);
    if (r->own_context->declined)
        return hand_on(e, r->own_context->declined);
    r->own_context->can.hints = r->context->can.hints;
    accounts_persist(e, r->own_context);
    choose(&e->choice, &job.settings, &r->own_context->can, &r->invocation.call, a->form);
    r->own_context->can.hints = NULL; /* they end with the communicator */
    return e->choice.path == PATH_HOST ? HANDED_ON : MPI_SUCCESS;
}

static int serve_request(context *x, const arguments *a, entry *e)
{
    if (!progress_is_hooked())
        return hand_on(e, "the host has no progress hook");
    const char *const objection = fortran_objection(a->collective);
    if (objection)
        return hand_on(e, objection);
    if (!a->request)
        return MPI_ERR_ARG;
    request *const r = request_create(x);
    if (!r)
        return MPI_ERR_NO_MEM;
    int error = decide(&r->invocation, x, a, e);
    if (!error && a->form == PERSISTENT)
        error = give_own_context(r, a, e);
    if (!error)
        return request_issue(r, e, a->request);
    request_discard(r);
    return error;
}

int serve(const arguments *a, entry *e)
{
    e->collective = a->collective;
    e->form = a->form;
    e->bytes = 0;
    e->own_context = NULL;
    accounts_begin(e);
    if (job.declined)
        return hand_on(e, job.declined);
    if (a->comm == MPI_COMM_NULL || !a->comm)
        return hand_on(e, "the communicator is not valid");
    context *x = context_of(a->comm);
    if (!x && a->form == NONBLOCKING)
        return hand_on(e, "the communicator awaits its first blocking collective");
    if (!x)
        x = context_attach(a->comm);
    if (x->declined)
        return hand_on(e, x->declined);
    if (job.settings.watched)
        accounts_enter(e, x, a);
    const int error = a->form == BLOCKING ? serve_blocking(x, a, e) : serve_request(x, a, e);
    if (error <= 0)
        return error;
    accounts_abandon(e);
    return raise_error(a->comm, a->collective, error);
}
