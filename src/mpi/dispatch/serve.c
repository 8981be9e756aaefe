#include "mpi/dispatch/serve.h"

#include "diagnostics/names.h"
#include "exec/shm/blocking.h"
#include "mpi/comm/communicators.h"
#include "mpi/comm/topology.h"
#include "mpi/datatype/describe.h"
#include "mpi/datatype/predefined.h"
#include "mpi/dispatch/gpu_calls.h"
#include "mpi/host/errors.h"
#include "mpi/host/job.h"
#include "mpi/request/neighbors.h"
#include "mpi/request/request.h"
#include "mpi/watch/host_faults.h"

static int hand_on(entry *e, const char *reason)
{
    e->choice.path = PATH_HOST;
    e->choice.reason = reason;
    return HANDED_ON;
}

/* Open MPI cuts such a vector, and with many ranks that makes it several times as fast. Bytes are
 * nearly always structures, though, which would not survive that. */
static bool host_gains_by_cutting(const invocation *v, const choice *made, form shape)
{
    const problem *const x = &v->call.problem;
    return made->is_default && shape == BLOCKING && x->collective == ALLREDUCE && x->commutes &&
           x->ranks > FAN_IN && !x->remote_ranks && x->unit > LARGEST_UNIT &&
           v->call.reducer->wants_whole && v->reducer.type->size > 1;
}

/* Before version 5, Open MPI sends the empty blocks of this call, so programs that always name the
 * most room work there. Only a message can tell such a receiver that nothing comes. */
static bool host_sends_empty(const arguments *a)
{
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
    return a->collective == ALLTOALLV && a->form == BLOCKING;
#else
    (void)a;
    return false;
#endif
}

/* Returns an error class, HANDED_ON, or MPI_SUCCESS with one of Tutti's paths in e->choice. */
static int decide(invocation *v, context *x, const arguments *a, entry *e)
{
    v->call.problem = x->blank;
    const int error = invocation_describe(v, a);
    e->bytes = v->bytes;
    if (error)
        return error;
    const char *const objection = gpus.host_is_aware ? gpu_calls_objection(x, a, v) : NULL;
    if (objection)
        return hand_on(e, objection);
    if (v->undefined_operation)
        return hand_on(e, "only the host knows this operation on this datatype");
    v->call.problem.shares_memory = context_shares_memory(x, v->call.problem.unit, a->form);
    choose(&e->choice, &job.settings, &x->can, &v->call, a->form);
    v->call.problem.sends_empty = e->choice.is_default && host_sends_empty(a);
    if (host_gains_by_cutting(v, &e->choice, a->form))
        return hand_on(e, "only the host may cut a long vector for a user's operation");
    return e->choice.path == PATH_HOST ? HANDED_ON : MPI_SUCCESS;
}

typedef struct {
    work work; /* first, so that its function can find the rest */
    _Atomic status outcome;
} awaited_work;

static void note_end(work *w, status outcome)
{
    ((awaited_work *)w)->outcome = outcome;
}

/* The offload queue is shared with pending requests. */
__attribute__((noinline)) static status run_on_device(context *x, const call *c, choice *made)
{
    awaited_work w = {.outcome = STATUS_PENDING};
    work_init(&w.work, x, c, made, note_end);
    work_start(&w.work);
    for (unsigned turns = 0; w.outcome == STATUS_PENDING; work_advance(&w.work))
        node_idle(&job.node, &turns);
    work_destroy(&w.work);
    return w.outcome;
}

__attribute__((noinline)) static status run_planned(context *x, const call *c, choice *made)
{
    return made->method.algorithm->uses_envelopes ? neighbors_run(x, c, &made->method)
                                                  : planned_run(x, c, made);
}

static status run_on_node(context *x, const call *c, choice *made)
{
    resolved_note(&x->resolved, &x->can, c, made);
    const status outcome = shm_run(x->team, c, &made->method);
    shm_name_algorithm(&made->method, x->team->blocking.latest_steps);
    return outcome;
}

static int serve_blocking(context *x, const arguments *a, entry *e)
{
    invocation v;
    v.references = NULL;
    int error = decide(&v, x, a, e);
    if (!error && e->turn == HOSTS_TURN)
        error = hand_on(e, hosts_turn_reason);
    if (!error) {
        invocation_load(&v);
        const status outcome = e->choice.path == PATH_NODE  ? run_on_node(x, &v.call, &e->choice)
                               : e->choice.path == PATH_P2P ? run_planned(x, &v.call, &e->choice)
                                                            : run_on_device(x, &v.call, &e->choice);
        if (!(error = error_class_of(outcome)))
            invocation_store(&v);
        accounts_end(e);
    }
    invocation_release(&v);
    return error;
}

/* A persistent request takes its tags before it knows whether the other ranks have any left, so
 * there must be plenty. */
static const char *objection_to_request(const context *x, const arguments *a)
{
    enum { FEWEST_CONTEXTS = 1 << 14 };
    if (!progress_is_hooked())
        return "the host has no progress hook";
    if (progress_has_thread() && collective_reduces(a->collective) &&
        predefined_operation(a->op) == OPERATIONS)
        return "a user's operation must not run on the progress thread";
    if (a->form == PERSISTENT && x->may_outlive_job)
        return "with a session, the request may outlive MPI_Finalize";
    /* PETSc does so, and the ranks of the request would never meet. */
    if (a->form == PERSISTENT && is_neighborhood(a->collective) && x->topology.has_loner)
        return "a rank without neighbours may leave the request out";
    return a->form == PERSISTENT && job_context_limit() < FEWEST_CONTEXTS
               ? "the host has too few tags"
               : NULL;
}

static int serve_request(context *x, const arguments *a, entry *e)
{
    const char *const objection = objection_to_request(x, a);
    if (objection)
        return hand_on(e, objection);
    if (!a->request)
        return MPI_ERR_ARG;
    request *const r = request_create(x, a);
    if (!r)
        return MPI_ERR_NO_MEM;
    const int error = decide(&r->invocation, x, a, e);
    const problem *const sizes = &r->invocation.call.problem;
    const bool is_empty_sum = a->form == NONBLOCKING && collective_reduces(a->collective) &&
                              !sizes->bytes && !sizes->remote_ranks;
    if (!error && !is_empty_sum)
        return request_issue(r, e, a->request);
    request_discard(r);
    if (error || !request_make_ended(x, a->request))
        return error ? error : MPI_ERR_NO_MEM;
    accounts_end(e);
    return MPI_SUCCESS;
}

/* Setting up a context waits for every rank, so it is done only in a call that would anyway. */
static bool waits_for_all(const arguments *a)
{
    int between_groups = false;
    MPI_Count size = 0;
    if (a->form != BLOCKING || a->collective == BARRIER)
        return a->form == BLOCKING;
    PMPI_Comm_test_inter(a->comm, &between_groups);
    const bool is_mutual =
        a->collective == ALLREDUCE ||
        (!between_groups && (a->collective == ALLGATHER || a->collective == ALLTOALL));
    if (is_mutual && a->receive.count > 0 && a->receive.type != MPI_DATATYPE_NULL)
        PMPI_Type_size_x(a->receive.type, &size);
    return size > 0;
}

static bool needs_fixed_order(const arguments *a)
{
    return job.settings.reproducible && collective_reduces(a->collective) && host_order_shows(a);
}

static int route(const arguments *a, entry *e)
{
    const char *const declined = job.declined;
    if (declined)
        return hand_on(e, declined);
    if (a->comm == MPI_COMM_NULL || !a->comm)
        return hand_on(e, "the communicator is not valid");
    context *x = context_of(a->comm);
    if (!x && job.by_session)
        return hand_on(e, "the communicator does not stem from a session's that Tutti serves");
    if (!x && !waits_for_all(a) && !(a->form == BLOCKING && needs_fixed_order(a)))
        return hand_on(e, "the communicator awaits a barrier or the like");
    if (!x)
        x = context_attach(a->comm);
    if (x->declined)
        return hand_on(e, x->declined);
    if (is_neighborhood(a->collective) && !topology_describe(x, a->comm))
        return MPI_ERR_NO_MEM;
    if (job.settings.watched)
        accounts_enter(e, x, a);
    if (serves_only_neighbors(x) && !is_neighborhood(a->collective))
        return hand_on(e, "a rank without neighbours may have left earlier calls out");
    const char *const objection = gpus.host_is_aware ? gpu_calls_objection(x, a, NULL) : NULL;
    if (objection)
        return hand_on(e, objection);
    return a->form == BLOCKING ? serve_blocking(x, a, e) : serve_request(x, a, e);
}

static int refuse_host_order(const entry *e)
{
    log_line("--reproducible cannot hold for %s, which rank %d would hand to the host: %s",
             function_name(e->collective, e->form).text, job.rank, e->choice.reason);
    return MPI_ERR_UNSUPPORTED_OPERATION;
}

int serve(const arguments *a, entry *e)
{
    e->collective = a->collective;
    e->form = a->form;
    e->bytes = 0;
    e->is_fast = false;
    e->own_context = NULL;
    int error = route(a, e);
    if (error == HANDED_ON && needs_fixed_order(a))
        error = refuse_host_order(e);
    if (error <= 0)
        return error;
    accounts_abandon(e);
    return raise_error(a->comm, a->collective, error);
}
