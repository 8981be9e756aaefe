#include "exec/offload/readiness.h"

reading read_count(const offload_queue *q, counter *c, uint64_t threshold)
{
    if (!c)
        return (reading){0};
    const tally t = q->functions->read_counter(q->group, c);
    return (reading){c, threshold, t.events >= threshold, t.failures > 0};
}

reading read_prerequisite(const offload *x, size_t number, size_t k)
{
    const instruction *const i = &x->program.instructions[number];
    const prerequisite *const c = &i->prerequisites[k];
    if (c->kind == COUNT_OF_INSTRUCTION)
        return read_count(x->queue, x->states[c->instruction].done, c->threshold);
    const peer_link *const link = &x->queue->links[i->step.peer];
    return read_count(x->queue, c->kind == COUNT_SIGNALS_IN ? link->signals_in : link->signals_out,
                      x->states[number].base + c->threshold);
}

readiness assess(const offload *x, size_t number)
{
    readiness r = {0};
    for (size_t k = 0; k < x->program.instructions[number].prerequisite_count; k++) {
        const reading one = read_prerequisite(x, number, k);
        if (!one.reached) {
            r.unmet++;
            r.one_unmet = one;
        } else if (one.failed) {
            r.one_failed = one;
        }
    }
    return r;
}

status post_add(const offload_queue *q, reading when, counter *to)
{
    const device_operation add = {
        .action = ACTION_ADD, .when = when.counter, .threshold = when.threshold, .done = to};
    return q->functions->post(q->group, &add);
}
