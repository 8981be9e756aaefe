#include "exec/p2p/execution.h"

#include <stdlib.h>

/* Past these the runner looks no further ahead, though it always does what the oldest round needs.
 */
enum { WINDOW_STEPS = 256, WINDOW_BYTES = 4 << 20 };

static step_state *state_of(const execution *f, size_t number)
{
    return &f->states[number & (f->room - 1)];
}

static bool may_borrow(const execution *f, size_t bytes)
{
    return f->workspace.scratch_pool.lent_bytes - f->scratch_bytes + bytes <= WINDOW_BYTES;
}

void execution_begin(execution *f, schedule *s, const call *c)
{
    f->schedule = s;
    f->workspace.areas[AREA_IN] = &c->in;
    f->workspace.areas[AREA_OUT] = &c->out;
    f->workspace.areas[AREA_SCRATCH] = &f->scratch;
    f->workspace.reducer = c->reducer;
    f->workspace.heading = s->method.algorithm->carrier ? label_heading(&c->problem) : 0;
    f->workspace.seen = (traffic){0};
    f->workspace.has_overflowed = false;
    f->outcome = STATUS_DONE;
    f->segment =
        plan_leaves_segments(&c->problem, &s->method) ? s->method.value[PARAMETER_SEGMENT] : 0;
    f->is_paced = plan_is_paced(&c->problem);
    f->first = f->end = f->rounds_left = f->rounds_entered = 0;
    f->more_rounds = !s->whole || s->round_count;
    if (!s->whole)
        plan_clear(&s->plan);
}

static bool make_room(execution *f, size_t steps)
{
    size_t room = larger(f->room, 8);
    while (room < steps)
        room *= 2;
    transport_request *const requests = realloc(f->requests, room * sizeof *requests);
    if (requests)
        f->requests = requests;
    size_t *const request_steps = realloc(f->request_steps, room * sizeof *request_steps);
    if (request_steps)
        f->request_steps = request_steps;
    size_t *const unused = realloc(f->unused, room * sizeof *unused);
    if (unused)
        f->unused = unused;
    step_state *const states =
        requests && request_steps && unused ? calloc(room, sizeof *states) : NULL;
    if (!states)
        return false;
    for (size_t number = f->first; number < f->end; number++)
        states[number & (room - 1)] = *state_of(f, number);
    free(f->states);
    f->states = states;
    f->room = room;
    return true;
}

static bool window_has_room(const execution *f)
{
    return f->first == f->end || (f->rounds_entered - f->rounds_left < WINDOW_ROUNDS &&
                                  f->end - f->first < WINDOW_STEPS && may_borrow(f, 0));
}

static bool enter_round(execution *f)
{
    schedule *const s = f->schedule;
    size_t end;
    if (s->whole) {
        end = s->round_ends[f->rounds_entered];
        f->more_rounds = f->rounds_entered + 1 < s->round_count;
    } else {
        plan_retire(&s->plan, f->first);
        do
            f->more_rounds = plan_next_round(&s->plan, &s->problem, &s->method);
        while (f->more_rounds && s->plan.end == f->end);
        end = s->plan.end;
    }
    if (s->plan.failed || (end - f->first > f->room && !make_room(f, end - f->first)))
        return false;
    if (s->plan.scratch_bytes && !f->scratch.base) {
        if (!(f->scratch.base =
                  scratch_pool_borrow(&f->workspace.scratch_pool, s->plan.scratch_bytes)))
            return false;
        f->scratch_bytes = s->plan.scratch_bytes;
    }
    for (; f->end < end; f->end++)
        *state_of(f, f->end) = (step_state){.stage = UNSTARTED};
    f->round_ends[f->rounds_entered++ % WINDOW_ROUNDS] = end;
    return true;
}

static void slide(execution *f)
{
    while (f->first < f->end && state_of(f, f->first)->stage == ENDED)
        f->first++;
    while (f->rounds_left < f->rounds_entered &&
           f->round_ends[f->rounds_left % WINDOW_ROUNDS] <= f->first)
        f->rounds_left++;
}

static bool must_wait(const execution *f, const step *s)
{
    for (size_t i = 0; i < s->waits; i++) {
        const size_t number = plan_wait(&f->schedule->plan, s, i);
        if (number >= f->first && state_of(f, number)->stage != ENDED)
            return true;
    }
    return false;
}

static bool must_follow(const execution *f, const step *s)
{
    return s->follows != NO_STEP && s->follows >= f->first &&
           (state_of(f, s->follows)->stage == UNSTARTED || state_of(f, s->follows)->has_more);
}

/* A peer takes its messages in order, so to hold one back delays none before it. */
static bool is_ahead_of_peer(const execution *f, const step *s)
{
    size_t ahead = 0;
    for (size_t i = 0; i < f->request_count; i++) {
        const step *const other = plan_step(&f->schedule->plan, f->request_steps[i]);
        ahead += step_sends(other->kind) && other->peer == s->peer;
    }
    return ahead >= PACED_MESSAGES;
}

/* Steps are started in order, so each message that ends is replaced by the next of its kind. */
static bool exceeds_window(const execution *f, const step *s)
{
    const size_t window = f->schedule->method.value[PARAMETER_WINDOW];
    return (window && f->under_way[step_sends(s->kind)] >= window) ||
           (f->is_paced && step_sends(s->kind) && is_ahead_of_peer(f, s));
}

static status post(execution *f, size_t number, const step *s, bool early)
{
    step_state *const state = state_of(f, number);
    const bool is_paced =
        f->is_paced ||
        (state->has_more &&
         block_is_paced(&f->schedule->problem, plan_step(&f->schedule->plan, number)->from.bytes));
    transport_request request = 0;
    const status posted = step_sends(s->kind)
                              ? step_send(&f->workspace, s, is_paced, &state->temporary, &request)
                              : step_receive(&f->workspace, s, early, &state->temporary, &request);
    state->stage = request ? UNDER_WAY : ARRIVED;
    if (request && posted == STATUS_DONE) {
        f->requests[f->request_count] = request;
        f->request_steps[f->request_count++] = number;
        f->under_way[step_sends(s->kind)]++;
    }
    return posted;
}

static status offer_node_call(execution *f, size_t number, const step *s)
{
    state_of(f, number)->stage = UNDER_WAY;
    f->node_stage = NODE_CALL_READY;
    f->node_step = number;
    return node_call_begin(&f->node_call, &f->workspace, &f->schedule->problem, s);
}

static bool leaves_node(const problem *x, int peer)
{
    return !x->placement || x->placement->node_of[peer] != x->placement->node_of[x->rank];
}

/* Both ends must know the length. Cells lie in scratch, and stay whole. */
static bool is_cut(const execution *f, const step *s)
{
    const bool is_block = f->schedule->method.algorithm->carrier
                              ? (s->kind == STEP_SEND && s->from.area != AREA_SCRATCH) ||
                                    (s->kind == STEP_RECV && step_discloses(s))
                              : s->kind == STEP_SEND || s->kind == STEP_RECV;
    return is_block && leaves_node(&f->schedule->problem, s->peer) &&
           block_is_cut(&f->schedule->problem, message_bytes(s), f->segment);
}

/* One segment of each message is under way at a time, so all peers take turns on the link. */
static void cut_to_segment(const execution *f, step *s, step_state *state)
{
    span *const data = step_sends(s->kind) ? &s->from : &s->to;
    state->has_more = data->bytes - state->moved > f->segment;
    *data = subspan(*data, state->moved, f->segment);
    if (state->moved) /* its label has been counted */
        s->with.bytes = 0;
}

/* STATUS_PENDING if a segment has ended, and the next can start. */
static status advance_step(execution *f, size_t number)
{
    step_state *const state = state_of(f, number);
    const step *s = plan_step(&f->schedule->plan, number);
    const bool is_held = f->holds_reductions && (s->kind == STEP_COMBINE || s->kind == STEP_REDUCE);
    const bool early = is_held || must_wait(f, s);
    f->has_held |= is_held;
    step changed;
    if (step_discloses(s)) {
        if (early || must_follow(f, s))
            return STATUS_DONE;
        if (state->stage == UNSTARTED && !state->moved && f->outcome != STATUS_DONE) {
            *state = (step_state){.stage = ENDED}; /* the label is lost */
            return STATUS_DONE;
        }
        changed = step_by_label(&f->workspace, s);
        s = &changed;
    }
    if (f->segment && is_cut(f, s)) {
        changed = *s;
        cut_to_segment(f, &changed, state);
        s = &changed;
    }
    status outcome = STATUS_DONE;
    if (state->stage == UNSTARTED && s->peer != NOBODY) {
        if (must_follow(f, s) || exceeds_window(f, s) ||
            (early && (s->kind != STEP_COMBINE || !may_borrow(f, s->to.bytes))))
            return STATUS_DONE;
        outcome = post(f, number, s, early);
    } else if (s->kind == STEP_NODE && !early) {
        outcome = offer_node_call(f, number, s);
    }
    if (outcome != STATUS_DONE || state->stage == UNDER_WAY || early)
        return outcome;
    state->stage = state->has_more ? UNSTARTED : ENDED;
    state->moved += f->segment;
    outcome = step_finish(&f->workspace, s, state->unused, &state->temporary);
    return outcome == STATUS_DONE && state->has_more ? STATUS_PENDING : outcome;
}

/* Steps wait only for earlier ones, so one pass does all that can be done. */
static status work(execution *f, size_t from)
{
    for (size_t number = from; number < f->end; number++) {
        const stage now = state_of(f, number)->stage;
        status outcome = now == UNDER_WAY || now == ENDED ? STATUS_DONE : STATUS_PENDING;
        while (outcome == STATUS_PENDING)
            outcome = advance_step(f, number);
        if (outcome != STATUS_DONE)
            return outcome;
    }
    slide(f);
    return STATUS_DONE;
}

/* Returns the earliest step whose message has ended, or NO_STEP. */
static size_t collect(execution *f)
{
    transport *const t = f->workspace.transport;
    const status tested = t->test(t, f->requests, f->unused, f->request_count);
    if (f->outcome == STATUS_DONE)
        f->outcome = tested;
    size_t kept = 0, earliest = NO_STEP;
    for (size_t i = 0; i < f->request_count; i++) {
        const size_t number = f->request_steps[i];
        if (f->requests[i]) {
            f->requests[kept] = f->requests[i];
            f->request_steps[kept++] = number;
        } else {
            state_of(f, number)->stage = ARRIVED;
            state_of(f, number)->unused = f->unused[i];
            f->under_way[step_sends(plan_step(&f->schedule->plan, number)->kind)]--;
            earliest = smaller(earliest, number);
        }
    }
    f->request_count = kept;
    return earliest;
}

static void return_scratch(execution *f)
{
    if (f->scratch.base)
        scratch_pool_return(&f->workspace.scratch_pool, f->scratch.base, f->scratch_bytes);
    f->scratch.base = NULL;
    f->scratch_bytes = 0;
}

status execution_advance(execution *f)
{
    for (;;) {
        size_t from = f->end;
        if (f->has_held && !f->holds_reductions) {
            f->has_held = false;
            from = f->first;
        } else if (f->more_rounds && window_has_room(f)) {
            if (!enter_round(f))
                return STATUS_NO_MEMORY;
        } else if (f->first == f->end) {
            return_scratch(f);
            if (f->outcome == STATUS_DONE && f->workspace.has_overflowed)
                f->outcome = STATUS_TRUNCATED;
            return STATUS_DONE;
        } else if (f->node_stage == NODE_CALL_READY || (from = collect(f)) == NO_STEP) {
            return STATUS_PENDING;
        }
        const status outcome = work(f, from);
        if (outcome != STATUS_DONE)
            return outcome;
    }
}

status execution_end_node_call(execution *f, status outcome)
{
    if (f->outcome == STATUS_DONE)
        f->outcome = outcome;
    node_call_end(&f->node_call, &f->workspace, plan_step(&f->schedule->plan, f->node_step));
    state_of(f, f->node_step)->stage = ENDED;
    f->node_stage = NO_NODE_CALL;
    return work(f, f->node_step);
}

void execution_abandon(execution *f)
{
    transport *const t = f->workspace.transport;
    for (size_t i = 0; i < f->request_count; i++)
        t->abandon(t, f->requests[i]);
    f->request_count = 0;
}

/* What an abandoned run had borrowed is freed, and not kept for others. */
void execution_free(execution *f)
{
    for (size_t number = f->first; number < f->end; number++)
        free(state_of(f, number)->temporary);
    free(f->scratch.base);
    free(f->node_call.in_copy);
    free(f->node_call.out_copy);
    scratch_pool_free(&f->workspace.scratch_pool);
    free(f->states);
    free(f->requests);
    free(f->request_steps);
    free(f->unused);
}
