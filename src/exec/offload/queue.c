#include "exec/offload/queue.h"

#include <stdlib.h>

/* Further offloads of a queue wait, without staging or counters, for earlier ones to end. */
enum { MOST_ACTIVE = 64, MOST_STAGED = 64 << 20 };

offload_queue *offload_queue_join(device *d, int rank, int ranks, group_address *mine)
{
    offload_queue *const q = malloc(sizeof *q);
    device_group *const g = q ? d->functions->join(d, rank, ranks, mine) : NULL;
    if (!g) {
        free(q);
        return NULL;
    }
    *q = (offload_queue){.device = d, .functions = d->functions, .group = g, .ranks = ranks};
    TAILQ_INIT(&q->pending);
    return q;
}

void offload_queue_connect(offload_queue *q, const group_address *addresses)
{
    q->functions->connect_group(q->group, addresses);
}

void offload_queue_leave(offload_queue *q)
{
    for (int peer = 0; q->broken == STATUS_DONE && q->links && peer < q->ranks; peer++)
        if (q->links[peer].signals_out)
            q->functions->free_counter(q->group, q->links[peer].signals_out);
    q->functions->leave(q->group);
    schedule_cache_free(&q->schedules);
    free(q->links);
    free(q);
}

/* Its triggers stay reserved, since not every device can withdraw them. */
static void break_down(offload_queue *q, status why)
{
    if (q->broken != STATUS_DONE)
        return;
    q->broken = why;
    q->functions->fail(q->group);
    for (offload *x; (x = TAILQ_FIRST(&q->pending)); x->status = why) {
        TAILQ_REMOVE(&q->pending, x, link);
        release_areas(x, false);
    }
}

/* In bytes, and a whole number of elements. 0 if the device cannot do the reduction. */
static size_t largest_atomic(const device *d, const reducer *r)
{
    if (!r->kernel)
        return 0;
    const size_t unit = element_size(r->element);
    return unit * smaller(d->functions->atomic_elements(d, r->operation, r->element),
                          d->limits.largest_atomic / unit);
}

static lowering lowering_for(const device *d, const call *c, const method *how)
{
    const size_t asked = how->value[PARAMETER_FRAGMENT], most = asked ? asked : SIZE_MAX;
    const size_t unit = c->reducer ? element_size(c->reducer->element) : 1;
    const size_t atomic = c->reducer ? smaller(most, largest_atomic(d, c->reducer)) : 0;
    return (lowering){smaller(most, d->limits.largest_message),
                      larger(unit, atomic - atomic % unit), d->limits.seeds};
}

const char *offload_obstacle(const device *d, const call *c, const method *how)
{
    const problem *const x = &c->problem;
    const reducer *const r = c->reducer;
    if (!how->algorithm->on_device || !algorithm_applies(how->algorithm, x))
        return "the algorithm does not run on a device";
    if (x->placement && !d->limits.spans_nodes)
        return "the device does not span nodes";
    if (r && !largest_atomic(d, r))
        return "the device lacks the operation or the type";
    const size_t bytes = x->bytes * (has_rank_blocks(x->collective) ? (size_t)x->ranks : 1);
    if (bytes > d->limits.largest_staged)
        return "the buffers are too large for the device to stage";
    const lowering cuts = lowering_for(d, c, how);
    const size_t fragment = smaller(cuts.message_bytes, r ? cuts.atomic_bytes : SIZE_MAX);
    if (!is_short_enough_to_lower(x, how) || divide_up(bytes, d->limits.fragments) > fragment)
        return "there are too many segments or fragments for a device";
    return NULL;
}

static offload *make_offload(offload_queue *q, const call *c, const method *how)
{
    if (!q->links && !(q->links = calloc((size_t)q->ranks, sizeof *q->links)))
        return NULL;
    schedule *const s = schedule_acquire(&q->schedules, &c->problem, how, SIZE_MAX);
    if (!s)
        return NULL;
    const lowering cuts = lowering_for(q->device, c, how);
    program p;
    const bool lowered = lower(&p, &s->plan, s->round_ends, &cuts);
    schedule_release(&q->schedules, s);
    offload *const x = lowered ? malloc(sizeof *x + p.length * sizeof *x->states) : NULL;
    if (x)
        *x = (offload){.queue = q, .call = *c, .program = p};
    else
        program_free(&p);
    return x;
}

offload *offload_create(offload_queue *q, const call *c, const method *how)
{
    offload *const x = make_offload(q, c, how);
    if (!x)
        break_down(q, STATUS_NO_MEMORY);
    return x;
}

void offload_destroy(offload *x)
{
    program_free(&x->program);
    free(x);
}

static status open_links(const offload *x)
{
    const offload_queue *const q = x->queue;
    status outcome = STATUS_DONE;
    for (size_t number = 0; outcome == STATUS_DONE && number < x->program.length; number++) {
        const step *const s = &x->program.instructions[number].step;
        if (step_sends(s->kind) && !q->links[s->peer].signals_in)
            outcome =
                q->functions->signal_counter(q->group, s->peer, &q->links[s->peer].signals_in);
        else if (step_receives(s->kind) && !q->links[s->peer].signals_out)
            outcome = q->functions->make_counter(q->group, &q->links[s->peer].signals_out);
    }
    return outcome;
}

static void take_turns(offload *x)
{
    for (size_t number = 0; number < x->program.length; number++) {
        const instruction *const i = &x->program.instructions[number];
        x->states[number] = (instruction_state){.dependents = i->dependents};
        if (i->step.peer != NOBODY) {
            peer_link *const link = &x->queue->links[i->step.peer];
            uint64_t *const turns = step_sends(i->step.kind) ? &link->sends : &link->receives;
            x->states[number].base = (*turns)++ - i->turn;
        }
    }
    x->first_unposted = x->first_unretired = x->posted_end = 0;
    x->outcome = STATUS_DONE;
}

static status activate_next(offload_queue *q)
{
    offload *const x = q->waiting;
    if (!x || q->active == MOST_ACTIVE || q->staged_bytes > MOST_STAGED)
        return STATUS_PENDING;
    status outcome = open_links(x);
    if (outcome == STATUS_DONE)
        outcome = place_areas(x);
    if (outcome != STATUS_DONE)
        return outcome == STATUS_NO_MEMORY && q->active ? STATUS_PENDING : outcome;
    take_turns(x);
    q->posting = x;
    q->waiting = TAILQ_NEXT(x, link);
    q->active++;
    return STATUS_DONE;
}

/* These two return as post_instructions does. */
static status post_more(offload_queue *q)
{
    status moved = STATUS_PENDING;
    for (;;) {
        const status outcome = q->posting ? post_instructions(q->posting) : activate_next(q);
        if (q->posting && q->posting->first_unposted == q->posting->program.length)
            q->posting = NULL;
        else if (outcome != STATUS_DONE)
            return outcome == STATUS_PENDING ? moved : outcome;
        moved = STATUS_DONE;
    }
}

static status retire_more(offload_queue *q)
{
    status moved = STATUS_PENDING;
    for (offload *x = TAILQ_FIRST(&q->pending), *next; x && x != q->waiting; x = next) {
        next = TAILQ_NEXT(x, link);
        const status outcome = retire_instructions(x);
        if (outcome != STATUS_PENDING && (moved = outcome) != STATUS_DONE)
            break;
        if (x->first_unretired < x->program.length)
            continue;
        release_areas(x, x->outcome == STATUS_DONE);
        x->status = x->outcome;
        TAILQ_REMOVE(&q->pending, x, link);
        q->active--;
        if ((moved = x->outcome) != STATUS_DONE)
            break;
    }
    return moved;
}

static bool is_failure(status s)
{
    return s != STATUS_DONE && s != STATUS_PENDING;
}

/* Retiring posts as well, and may set off other ranks' transfers, which this rank must then move.
 * So the device's progress comes after it. Peers work meanwhile on what was posted before. */
static status retire_and_progress(offload_queue *q, status so_far)
{
    const status retired = is_failure(so_far) ? so_far : retire_more(q);
    if (!q->functions->progress(q->group) && !is_failure(retired))
        return STATUS_TRANSPORT_FAILED;
    return retired;
}

/* A second pass finds what the device's progress has ended. */
status offload_advance(offload *x)
{
    offload_queue *const q = x->queue;
    for (bool moved = true; moved && !TAILQ_EMPTY(&q->pending);) {
        const status before = retire_and_progress(q, post_more(q));
        const status after = TAILQ_EMPTY(&q->pending) ? before : retire_and_progress(q, before);
        if (is_failure(after))
            break_down(q, after);
        moved = before == STATUS_DONE || after == STATUS_DONE;
    }
    return x->status;
}

status offload_start(offload *x)
{
    offload_queue *const q = x->queue;
    x->status = q->broken == STATUS_DONE ? STATUS_PENDING : q->broken;
    if (x->status != STATUS_PENDING)
        return x->status;
    TAILQ_INSERT_TAIL(&q->pending, x, link);
    if (!q->waiting)
        q->waiting = x;
    return offload_advance(x);
}

status offload_status(const offload *x)
{
    return x->status;
}
