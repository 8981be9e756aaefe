#include "run/run.h"

#include "run/flight.h"

#include <stdlib.h>

/* A longer plan is built round by round at each start. */
enum { MOST_STEPS_HELD = 512 };

struct run {
    runner *runner;
    schedule *schedule;
    call call;
    status status;
    run *next;
};

struct runner {
    flight flight;
    schedule_cache schedules;
    run *oldest, *newest; /* those that are pending; the oldest is in flight */
    size_t backlog;
    run *spare;
    status broken; /* STATUS_DONE, or why messages no longer match */
    uint16_t unconfirmed[];
};

runner *runner_create(transport *t, int peers)
{
    runner *const r = calloc(1, sizeof *r + (size_t)peers * sizeof *r->unconfirmed);
    if (r)
        r->flight.workshop = (workshop){.transport = t, .unconfirmed = r->unconfirmed};
    return r;
}

void runner_destroy(runner *r)
{
    flight_free(&r->flight);
    schedule_cache_free(&r->schedules);
    free(r->spare);
    free(r);
}

status runner_play(runner *r, const script *s, const char *in, char *out, const reducer *how)
{
    if (r->broken != STATUS_DONE)
        return r->broken;
    workshop *const w = &r->flight.workshop;
    const size_t scratch_bytes = script_scratch_bytes(s);
    char *const scratch = scratch_bytes ? stock_borrow(&w->stock, scratch_bytes) : NULL;
    if (scratch_bytes && !scratch)
        return r->broken = STATUS_NO_MEMORY;
    w->reducer = how;
    status outcome = STATUS_DONE;
    r->broken = script_play(s, w, (char *const[AREAS]){(char *)in, out, scratch}, &outcome);
    if (r->broken != STATUS_DONE) {
        r->flight.scratch.base = scratch; /* abandoned messages may still reach it */
        return r->broken;
    }
    if (scratch)
        stock_return(&w->stock, scratch, scratch_bytes);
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
    x->next = NULL;
    if (r->oldest) {
        r->newest->next = x;
    } else {
        r->oldest = x;
        flight_begin(&r->flight, x->schedule, &x->call);
    }
    r->newest = x;
    r->backlog++;
    return run_advance(x);
}

void runner_break(runner *r, status why)
{
    flight_abandon(&r->flight);
    r->broken = why;
    r->backlog = 0;
    for (; r->oldest; r->oldest = r->oldest->next)
        r->oldest->status = why;
}

status run_advance(run *x)
{
    runner *const r = x->runner;
    while (r->oldest) {
        const status outcome = flight_advance(&r->flight);
        if (outcome == STATUS_PENDING)
            break;
        if (outcome != STATUS_DONE) {
            runner_break(r, outcome);
            break;
        }
        r->oldest->status = r->flight.outcome;
        r->backlog--;
        if ((r->oldest = r->oldest->next))
            flight_begin(&r->flight, r->oldest->schedule, &r->oldest->call);
    }
    return x->status;
}

void runner_hold_reductions(runner *r, bool holds)
{
    r->flight.holds_reductions = holds;
}

bool run_awaits_messages(const run *x)
{
    return x->runner->flight.request_count > 0;
}

call *run_take_node_call(run *x)
{
    flight *const f = &x->runner->flight;
    if (x->runner->oldest != x || f->node_stage != NODE_CALL_READY)
        return NULL;
    f->node_stage = NODE_CALL_TAKEN;
    return &f->node_call.call;
}

void run_end_node_call(run *x, status outcome)
{
    runner *const r = x->runner;
    if (!r->oldest) /* it broke down meanwhile */
        return;
    const status ended = flight_end_node_call(&r->flight, outcome);
    if (ended != STATUS_DONE)
        runner_break(r, ended);
}

status run_status(const run *x)
{
    return x->status;
}

size_t run_backlog(const run *x)
{
    return x->runner->backlog;
}
