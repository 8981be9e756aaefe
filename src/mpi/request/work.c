#include "mpi/request/work.h"

#include "mpi/host/job.h"
#include "mpi/request/fitting.h"
#include "mpi/request/neighbors.h"
#include "select/shm.h"

/* One visit to a queue. */
typedef struct {
    queue *queue;
    bool may_reduce;
    work *urgent; /* or NULL */
    struct task_list ended;
} visit;

static bool runs_program(const work *w)
{
    return w->call && w->call->reducer && w->call->reducer->apply;
}

static void end(visit *v, work *w, status outcome)
{
    v->queue->users_operations -= runs_program(w);
    w->is_nonblocking = false;
    w->outcome = outcome;
    STAILQ_INSERT_TAIL(&v->ended, w, link);
}

static status start_offload(work *w)
{
    const status fit = fit_to_plan(&w->fitted, w->call, &w->choice->method);
    if (fit == STATUS_PENDING)
        return STATUS_TRUNCATED;
    load_fitted(&w->fitted, w->call);
    if (!w->is_created)
        w->offload = offload_create(w->context->offload_queue, &w->fitted, &w->choice->method);
    if (!(w->is_created = w->offload))
        return STATUS_NO_MEMORY;
    offload_start(w->offload);
    w->outcome = fit;
    return STATUS_PENDING;
}

/* A persistent request's own context may turn out to lack the path that was chosen for it. */
static void check_path(work *w)
{
    const context *const x = w->context;
    if (w->choice->path == PATH_NODE ? x->can.node != NULL
                                     : w->choice->path != PATH_DEVICE || x->offload_queue)
        return;
    w->is_eager = false;
    w->choice->reason = "there is no room for another request on that path";
    choose_plan(w->choice, &job.settings, &x->can, w->call, PERSISTENT);
}

static void begin_on_node(work *w)
{
    team *const t = w->context->team;
    if (!w->is_eager)
        shm_begin(&w->transfer, t, w->call, &w->choice->method, NONBLOCKING);
    else if (w->is_halo)
        eager_halo_begin(&w->halo, t);
    else
        eager_begin(&w->eager, t);
    w->is_nonblocking = true;
    nonblocking_add(&w->context->queue.posted, &w->transfer);
}

static void admit(visit *v, work *w)
{
    queue *const q = v->queue;
    status outcome = w->context->failure;
    q->users_operations += runs_program(w);
    check_path(w);
    w->neighbors = NULL;
    if (outcome == STATUS_DONE && w->choice->path == PATH_P2P &&
        w->choice->method.algorithm->uses_envelopes &&
        !(w->neighbors = neighbors_begin(w->context, w->call, &w->choice->method)))
        outcome = STATUS_NO_MEMORY;
    if (outcome != STATUS_DONE) {
        end(v, w, outcome);
    } else if (w->choice->path == PATH_NODE) {
        begin_on_node(w);
    } else if (w->choice->path == PATH_P2P) {
        if (!w->is_created)
            planned_init(&w->planned, w->context, w->call, w->choice, NONBLOCKING);
        w->is_created = true;
        const unsigned lane = lanes_assign(&w->context->lanes, w->call->problem.collective);
        w->planned.messenger = NULL;
        STAILQ_INSERT_TAIL(&q->planned[lane], w, link);
        q->busy_lanes |= 1U << lane;
    } else if ((outcome = start_offload(w)) == STATUS_PENDING) {
        STAILQ_INSERT_TAIL(&q->offloaded, w, link);
    } else {
        end(v, w, outcome);
    }
}

static void advance_posted(visit *v)
{
    for (;;) {
        transfer *const urgent =
            v->urgent && v->urgent->is_nonblocking ? &v->urgent->transfer : NULL;
        transfer *const x = nonblocking_advance(&v->queue->posted, v->may_reduce, urgent);
        if (!x)
            return;
        work *const w = (work *)((char *)x - offsetof(work, transfer));
        if (job.settings.report)
            shm_name_algorithm(&w->choice->method, x->steps);
        end(v, w, transfer_conclude(x));
    }
}

static status advance_plan(const visit *v, work *w, unsigned lane)
{
    if (w->planned.messenger)
        return w->neighbors ? neighbors_advance(w->neighbors)
                            : planned_advance(&w->planned, v->may_reduce);
    messenger *m;
    const status taken = lanes_take(&w->context->lanes, lane, &m);
    if (w->neighbors)
        return taken == STATUS_DONE ? neighbors_start(w->neighbors, w->planned.messenger = m)
                                    : neighbors_fail(w->neighbors, taken);
    return taken == STATUS_DONE ? planned_start(&w->planned, m, v->may_reduce) : taken;
}

/* A persistent request keeps its run, since it has the context to itself. */
static void advance_lane(visit *v, unsigned lane)
{
    queue *const q = v->queue;
    for (work *w; (w = STAILQ_FIRST(&q->planned[lane]));) {
        const status outcome = advance_plan(v, w, lane);
        if (outcome == STATUS_PENDING)
            return;
        STAILQ_REMOVE_HEAD(&q->planned[lane], link);
        if (w->planned.messenger)
            lanes_give_back(&w->context->lanes, w->planned.messenger);
        if (!w->context->parent)
            work_destroy(w);
        end(v, w, outcome);
    }
    q->busy_lanes &= ~(1U << lane);
}

/* One advance serves the whole offload queue. */
static void advance_offloaded(visit *v)
{
    struct task_list *const list = &v->queue->offloaded;
    if (!STAILQ_EMPTY(list))
        offload_advance(STAILQ_FIRST(list)->offload);
    for (work *w; (w = STAILQ_FIRST(list)) && offload_status(w->offload) != STATUS_PENDING;) {
        STAILQ_REMOVE_HEAD(list, link);
        end(v, w,
            offload_status(w->offload) == STATUS_DONE ? w->outcome : offload_status(w->offload));
    }
}

/* With the lock. Nothing begins before the context's ranks have met. */
static void take_incoming(queue *q, struct task_list *taken)
{
    STAILQ_INIT(taken);
    if (!STAILQ_EMPTY(&q->incoming) && STAILQ_FIRST(&q->incoming)->context->is_ready)
        STAILQ_CONCAT(taken, &q->incoming);
}

/* The queue has been entered, and may be gone once its last work has been told of its end. */
static void visit_queue(queue *q, struct task_list *taken, bool may_run_program, work *urgent)
{
    visit v = {q, .urgent = urgent, .ended = STAILQ_HEAD_INITIALIZER(v.ended)};
    for (work *w; (w = STAILQ_FIRST(taken)); admit(&v, w))
        STAILQ_REMOVE_HEAD(taken, link);
    v.may_reduce = may_run_program || !q->users_operations;
    advance_posted(&v);
    for (unsigned rest = q->busy_lanes; rest; rest &= rest - 1)
        advance_lane(&v, (unsigned)__builtin_ctz(rest));
    advance_offloaded(&v);
    pending_lock();
    const bool has_more = q->posted.oldest || q->busy_lanes || !STAILQ_EMPTY(&q->offloaded) ||
                          !STAILQ_EMPTY(&q->incoming);
    pending_leave(&q->pending, has_more);
    pending_unlock();
    if (has_more)
        progress_arm();
    for (work *w; (w = STAILQ_FIRST(&v.ended)); w->ended(w, w->outcome))
        STAILQ_REMOVE_HEAD(&v.ended, link);
}

static void advance_for_hook(pending *p)
{
    struct task_list taken;
    pending_lock();
    take_incoming((queue *)p, &taken);
    pending_unlock();
    visit_queue((queue *)p, &taken, true, NULL);
}

static void try_visit(queue *q, work *started, work *awaited)
{
    struct task_list taken;
    pending_lock();
    q->pending.advance = advance_for_hook;
    if (started)
        STAILQ_INSERT_TAIL(&q->incoming, started, link);
    const bool entered = pending_enter(&q->pending);
    if (entered)
        take_incoming(q, &taken);
    pending_unlock();
    if (entered)
        visit_queue(q, &taken, awaited, awaited);
}

void work_init_eager(work *w, context *x, collective which, choice *made,
                     void (*ended)(work *, status))
{
    w->context = x;
    w->call = NULL;
    w->choice = made;
    w->ended = ended;
    w->is_created = w->is_nonblocking = false;
    w->is_eager = true;
    w->is_halo = is_neighborhood(which);
}

void work_init(work *w, context *x, const call *c, choice *made, void (*ended)(work *, status))
{
    team *const t = (x->parent ? x->parent : x)->team;
    work_init_eager(w, x, c->problem.collective, made, ended);
    w->call = c;
    w->is_eager =
        t && made->path == PATH_NODE && is_flat(&made->method) &&
        (w->is_halo ? eager_halo_from(&w->halo.blocks, c) : eager_call_from(&w->eager.call, t, c));
    if (w->is_eager && w->is_halo)
        w->halo.edges = c->problem;
}

/* An eager call that is alone in its queue, or with NULL one that would be, needs no whole visit.
 */
static bool is_alone(const queue *q, const transfer *x)
{
    return !job.threaded && !q->pending.is_entered && q->posted.oldest == x && !(x && x->next) &&
           !q->busy_lanes && STAILQ_EMPTY(&q->offloaded) && STAILQ_EMPTY(&q->incoming);
}

static void advance_alone(work *w, bool spins)
{
    queue *const q = &w->context->queue;
    q->pending.advance = advance_for_hook;
    pending_enter(&q->pending); /* a message that has no room in the pool polls the host */
    const bool has_ended = nonblocking_advance_lone(&q->posted, spins);
    pending_leave(&q->pending, !has_ended);
    if (!has_ended) {
        progress_arm();
        return;
    }
    w->is_nonblocking = false;
    w->ended(w, transfer_conclude(&w->transfer));
}

void work_start(work *w)
{
    context *const x = w->context;
    if (w->is_eager && x->is_ready && x->can.node && is_alone(&x->queue, NULL)) {
        begin_on_node(w);
        advance_alone(w, false);
    } else {
        try_visit(&x->queue, w, NULL);
    }
}

static void advance(work *w, bool spins)
{
    if (w->is_eager && is_alone(&w->context->queue, &w->transfer))
        advance_alone(w, spins);
    else
        try_visit(&w->context->queue, NULL, w);
}

void work_advance(work *w)
{
    advance(w, false);
}

void work_await(work *w)
{
    if (!job.threaded && w->is_nonblocking && !w->is_eager &&
        w->transfer.call.channel->awaited != NOBODY)
        channel_spin(w->transfer.call.channel);
    advance(w, true);
}

void context_advance(context *x)
{
    try_visit(&x->queue, NULL, NULL);
}

void work_destroy(work *w)
{
    if (w->is_created && w->choice->path == PATH_P2P)
        planned_destroy(&w->planned);
    else if (w->is_created)
        offload_destroy(w->offload);
    w->is_created = false;
}
