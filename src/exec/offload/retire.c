/* Running local instructions, and taking back what instructions held once they have ended. */
#include "exec/offload/readiness.h"

static void compute(const offload *x, const step *s)
{
    const buffer *const to = &x->areas[s->to.area].buffer, *from = &x->areas[s->from.area].buffer;
    if (s->kind == STEP_COPY)
        buffer_copy(to, s->to.offset, from, s->from.offset, s->to.bytes);
    else
        combine(x->call.reducer, to->base + s->to.offset, from->base + s->from.offset,
                x->areas[s->with.area].buffer.base + s->with.offset, s->to.bytes);
}

/* Runs a local instruction whose time has come, and counts it for those that wait for it. */
static status run_local(offload *x, size_t number)
{
    instruction_state *const state = &x->states[number];
    if (!state->fragments_posted) {
        const readiness r = assess(x, number);
        if (r.unmet)
            return STATUS_PENDING;
        if (!state->computed)
            compute(x, &x->program.instructions[number].step);
        state->computed = true;
        const status added =
            state->done ? post_add(x->queue, r.one_failed, state->done) : STATUS_DONE;
        if (added != STATUS_DONE)
            return added;
        state->fragments_posted = 1;
    }
    return !state->done || read_count(x->queue, state->done, 1).reached ? STATUS_DONE
                                                                        : STATUS_PENDING;
}

static status check_transfer(offload *x, size_t number)
{
    const instruction *const i = &x->program.instructions[number];
    const instruction_state *const state = &x->states[number];
    const reading landed = read_count(x->queue, state->done, i->fragments);
    if (!landed.reached)
        return STATUS_PENDING;
    if (landed.failed)
        x->outcome = STATUS_TRANSPORT_FAILED;
    if (step_sends(i->step.kind))
        return STATUS_DONE;
    /* The data may overtake the count of the signal that asked for it. */
    counter *const signals = x->queue->links[i->step.peer].signals_out;
    return read_count(x->queue, signals, state->base + i->turn + 1).reached ? STATUS_DONE
                                                                            : STATUS_PENDING;
}

static void free_if_unused(const offload_queue *q, instruction_state *state)
{
    if (state->stage == RETIRED && !state->dependents && state->done)
        q->functions->free_counter(q->group, state->done);
}

static void retire(offload *x, size_t number)
{
    const offload_queue *const q = x->queue;
    const instruction *const i = &x->program.instructions[number];
    instruction_state *const state = &x->states[number];
    state->stage = RETIRED;
    if (state->window) {
        q->functions->hide(q->group, state->window);
        q->links[i->step.peer].slots_in_use &= ~(1U << slot_of(x, number));
    }
    if (state->gate)
        q->functions->free_counter(q->group, state->gate);
    if (state->reserved)
        atomic_fetch_sub(&q->device->triggers_reserved, state->reserved);
    free_if_unused(q, state);
    for (size_t k = 0; k < i->prerequisite_count; k++) {
        if (i->prerequisites[k].kind == COUNT_OF_INSTRUCTION) {
            instruction_state *const earlier = &x->states[i->prerequisites[k].instruction];
            earlier->dependents--;
            free_if_unused(q, earlier);
        }
    }
}

status retire_instructions(offload *x)
{
    status moved = STATUS_PENDING;
    for (size_t number = x->first_unretired; number < x->posted_end; number++) {
        if (x->states[number].stage == POSTED) {
            const bool local = x->program.instructions[number].step.peer == NOBODY;
            const status outcome = local ? run_local(x, number) : check_transfer(x, number);
            if (outcome == STATUS_PENDING)
                continue;
            if ((moved = outcome) != STATUS_DONE)
                break;
            retire(x, number);
        }
        x->first_unretired += number == x->first_unretired && x->states[number].stage == RETIRED;
    }
    return moved;
}
