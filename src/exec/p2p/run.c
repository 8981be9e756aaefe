#include "exec/p2p/run.h"

#include "exec/p2p/execution.h"

#include <stdlib.h>
#include <sys/queue.h>

/* A longer plan is built round by round at each start. */
enum { MOST_STEPS_HELD = 512 };

struct run {
    runner *runner;
    schedule *schedule;
    call call;
    status status;
    STAILQ_ENTRY(run) link;
};

struct runner {
    execution execution;
    schedule_cache schedules;
    STAILQ_HEAD(, run) pending; /* the first is being executed */
    run *spare;
    status broken; /* STATUS_DONE, or why messages no longer match */
    uint16_t unconfirmed[];
};

runner *runner_create(transport *t, int peers)
{
    runner *const r = calloc(1, sizeof *r + (size_t)peers * sizeof *r->unconfirmed);
    if (!r)
        return NULL;
    r->execution.workspace = (workspace){.transport = t, .unconfirmed = r->unconfirmed};
    STAILQ_INIT(&r->pending);
    return r;
}

void runner_destroy(runner *r)
{
    execution_free(&r->execution);
    schedule_cache_free(&r->schedules);
    free(r->spare);
    free(r);
}

status runner_play(runner *r, const script *s, const char *in, char *out, const reducer *how)
{
    if (r->broken != STATUS_DONE)
        return r->broken;
    workspace *const w = &r->execution.workspace;
    const size_t scratch_bytes = script_scratch_bytes(s);
    char *const scratch =
        scratch_bytes ? scratch_pool_borrow(&w->scratch_pool, scratch_bytes) : NULL;
    if (scratch_bytes && !scratch)
        return r->broken = STATUS_NO_MEMORY;
    w->reducer = how;
    status outcome = STATUS_DONE;
    r->broken = script_play(s, w, (char *const[AREAS]){(char *)in, out, scratch}, &outcome);
    if (r->broken != STATUS_DONE) {
        r->execution.scratch.base = scratch; /* abandoned messages may still reach it */
        return r->broken;
    }
    if (scratch)
        scratch_pool_return(&w->scratch_pool, scratch, scratch_bytes);
    return outcome;
}

run *run_create(runner *r, const call *c, const method *how)
{
    if (!r->spare && !(r->spare = calloc(1, sizeof *r->spare)))
        return NULL;
    run *const x = r->spare;
    if (!(x->schedule = schedule_acquire(&r->schedules, &c->problem, how, MOST_STEPS_HELD)))
        return NULL;
    r->spare = NULL;
    x->runner = r;
    x->call = *c;
    x->status = STATUS_DONE;
    return x;
}

void run_destroy(run *x)
{
    runner *const r = x->runner;
    schedule_release(&r->schedules, x->schedule);
    if (r->spare)
        free(x);
    else
        r->spare = x;
}

status run_start(run *x)
{
    runner *const r = x->runner;
    if (r->broken != STATUS_DONE)
        return x->status = r->broken;
    x->status = STATUS_PENDING;
    if (STAILQ_EMPTY(&r->pending))
        execution_begin(&r->execution, x->schedule, &x->call);
    STAILQ_INSERT_TAIL(&r->pending, x, link);
    return run_advance(x);
}

status run_play(run *x)
{
    schedule *const s = x->schedule;
    const call *const c = &x->call;
    if (!buffer_is_packed(&c->in) || !buffer_is_packed(&c->out))
        return STATUS_PENDING;
    if (s->blocking_calls < 2 && ++s->blocking_calls == 2)
        s->script = script_write(&s->problem, &s->method);
    return s->script ? runner_play(x->runner, s->script, c->in.base, c->out.base, c->reducer)
                     : STATUS_PENDING;
}

void runner_break(runner *r, status why)
{
    execution_abandon(&r->execution);
    r->broken = why;
    for (run *x = STAILQ_FIRST(&r->pending); x; x = STAILQ_NEXT(x, link))
        x->status = why;
    STAILQ_INIT(&r->pending);
}

status runner_failure(const runner *r)
{
    return r->broken;
}

status run_advance(run *x)
{
    runner *const r = x->runner;
    for (run *oldest = STAILQ_FIRST(&r->pending); oldest;) {
        const status outcome = execution_advance(&r->execution);
        if (outcome == STATUS_PENDING)
            break;
        if (outcome != STATUS_DONE) {
            runner_break(r, outcome);
            break;
        }
        oldest->status = r->execution.outcome;
        STAILQ_REMOVE_HEAD(&r->pending, link);
        if ((oldest = STAILQ_FIRST(&r->pending)))
            execution_begin(&r->execution, oldest->schedule, &oldest->call);
    }
    return x->status;
}

traffic runner_traffic(const runner *r)
{
    return r->execution.workspace.seen;
}

void runner_hold_reductions(runner *r, bool holds)
{
    r->execution.holds_reductions = holds;
}

bool run_awaits_messages(const run *x)
{
    return x->runner->execution.request_count > 0;
}

call *run_take_node_call(run *x)
{
    execution *const f = &x->runner->execution;
    if (STAILQ_FIRST(&x->runner->pending) != x || f->node_stage != NODE_CALL_READY)
        return NULL;
    f->node_stage = NODE_CALL_TAKEN;
    return &f->node_call.call;
}

void run_end_node_call(run *x, status outcome)
{
    runner *const r = x->runner;
    if (STAILQ_EMPTY(&r->pending)) /* it broke down meanwhile */
        return;
    const status ended = execution_end_node_call(&r->execution, outcome);
    if (ended != STATUS_DONE)
        runner_break(r, ended);
}

status run_status(const run *x)
{
    return x->status;
}
