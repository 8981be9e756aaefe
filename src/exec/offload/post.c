/* Handing a program's instructions to the device.
 *
 * Instructions are posted in order while the device's budget of triggers lasts. Past that point,
 * those of the same round go without a trigger as soon as the processor finds them ready. Running
 * round by round is free of deadlock, so the budget decides only how much happens while the rank is
 * away, and never whether it happens. That is why all queues can share it. */
#include "exec/offload/readiness.h"

static bool reserve(device *d, size_t triggers)
{
    size_t taken = atomic_load(&d->triggers_reserved);
    while (triggers <= d->limits.triggers - taken)
        if (atomic_compare_exchange_weak(&d->triggers_reserved, &taken, taken + triggers))
            return true;
    return false;
}

/* Decides what the instruction will wait for: nothing, one counter, or a gate that counts several.
 * A prerequisite that has failed stays, though it is met, so that the failure travels on. */
static bool admit(offload *x, size_t number, bool may_wait)
{
    const instruction *const i = &x->program.instructions[number];
    instruction_state *const state = &x->states[number];
    if (i->step.peer == NOBODY)
        return may_wait || !assess(x, number).unmet;
    if (step_receives(i->step.kind) &&
        x->queue->links[i->step.peer].slots_in_use >> slot_of(x, number) & 1)
        return false;
    const readiness r = assess(x, number);
    if (r.unmet) {
        const size_t triggers =
            (r.unmet > 1 ? r.unmet : 0) + (step_sends(i->step.kind) ? i->fragments : 1);
        if (!may_wait || r.one_failed.counter || !reserve(x->queue->device, triggers))
            return false;
        state->reserved = triggers;
    }
    state->gated = r.unmet > 1;
    if (!state->gated) {
        state->when = (r.unmet ? r.one_unmet : r.one_failed).counter;
        state->threshold = (r.unmet ? r.one_unmet : r.one_failed).threshold;
    }
    return true;
}

static status post_gate(offload *x, size_t number)
{
    const offload_queue *const q = x->queue;
    instruction_state *const state = &x->states[number];
    status outcome = state->gate ? STATUS_DONE : q->functions->make_counter(q->group, &state->gate);
    while (outcome == STATUS_DONE &&
           state->prerequisites_seen < x->program.instructions[number].prerequisite_count) {
        const reading one = read_prerequisite(x, number, state->prerequisites_seen);
        if (!one.reached || one.failed) {
            if ((outcome = post_add(q, one, state->gate)) != STATUS_DONE)
                break;
            state->when = state->gate;
            state->threshold++;
        }
        state->prerequisites_seen++;
    }
    return outcome;
}

static position position_of(const offload *x, span s)
{
    return (position){s.bytes ? &x->areas[s.area].region : NULL, s.offset};
}

static status post_receive(offload *x, size_t number)
{
    const offload_queue *const q = x->queue;
    const step *const s = &x->program.instructions[number].step;
    instruction_state *const state = &x->states[number];
    peer_link *const link = &q->links[s->peer];
    if (!state->window) {
        exposure e = {.sender = s->peer,
                      .slot = slot_of(x, number),
                      .at = position_of(x, s->to),
                      .bytes = s->to.bytes,
                      .arrivals = state->done,
                      .accumulates = s->kind == STEP_COMBINE};
        if (s->kind == STEP_COMBINE && q->device->limits.seeds) {
            e.seed = position_of(x, s->from);
            e.seed_is_right = s->incoming_first;
        }
        const status outcome = q->functions->expose(q->group, &e, &state->window);
        if (outcome != STATUS_DONE)
            return outcome;
        link->slots_in_use |= 1U << e.slot;
    }
    const device_operation ready = {.action = ACTION_SIGNAL,
                                    .when = state->when,
                                    .threshold = state->threshold,
                                    .done = link->signals_out,
                                    .peer = s->peer};
    return q->functions->post(q->group, &ready);
}

static status post_send(offload *x, size_t number)
{
    const instruction *const i = &x->program.instructions[number];
    instruction_state *const state = &x->states[number];
    device_operation op = {.action = ACTION_PUT,
                           .when = state->when,
                           .threshold = state->threshold,
                           .done = state->done,
                           .peer = i->step.peer,
                           .slot = slot_of(x, number),
                           .fills_window = i->fragments == 1};
    if (i->step.kind == STEP_CONTRIBUTE) {
        op.action = ACTION_ACCUMULATE;
        op.operation = x->call.reducer->operation;
        op.element = x->call.reducer->element;
    }
    for (; state->fragments_posted < i->fragments; state->fragments_posted++) {
        op.window_offset = state->fragments_posted * i->fragment_bytes;
        const span fragment = subspan(i->step.from, op.window_offset, i->fragment_bytes);
        op.from = position_of(x, fragment);
        op.bytes = fragment.bytes;
        const status outcome = x->queue->functions->post(x->queue->group, &op);
        if (outcome != STATUS_DONE)
            return outcome;
    }
    return STATUS_DONE;
}

static status post(offload *x, size_t number, bool may_wait)
{
    const instruction *const i = &x->program.instructions[number];
    instruction_state *const state = &x->states[number];
    if (state->stage == HELD_BACK && !admit(x, number, may_wait))
        return STATUS_PENDING;
    state->stage = POSTING;
    status outcome = STATUS_DONE;
    if (!state->done && (i->step.peer != NOBODY || i->dependents))
        outcome = x->queue->functions->make_counter(x->queue->group, &state->done);
    if (outcome == STATUS_DONE && state->gated)
        outcome = post_gate(x, number);
    if (outcome == STATUS_DONE && i->step.peer != NOBODY)
        outcome = step_sends(i->step.kind) ? post_send(x, number) : post_receive(x, number);
    if (outcome == STATUS_DONE) {
        state->stage = POSTED;
        x->posted_end = larger(x->posted_end, number + 1);
    }
    return outcome;
}

/* Earlier rounds and offloads end whatever this one does, and give back what they hold. */
static bool will_have_more_room(const offload *x)
{
    const instruction *const all = x->program.instructions;
    return x != TAILQ_FIRST(&x->queue->pending) ||
           all[x->first_unretired].round < all[x->first_unposted].round;
}

status post_instructions(offload *x)
{
    const instruction *const all = x->program.instructions;
    status moved = STATUS_PENDING;
    for (size_t number = x->first_unposted;
         number < x->program.length && all[number].round == all[x->first_unposted].round;
         number++) {
        const bool in_order = number == x->first_unposted;
        if (x->states[number].stage < POSTED) {
            const status outcome = post(x, number, in_order);
            if (outcome == STATUS_PENDING ||
                (outcome == STATUS_NO_MEMORY && will_have_more_room(x)))
                continue;
            if ((moved = outcome) != STATUS_DONE)
                break;
        }
        x->first_unposted += in_order;
    }
    return moved;
}
