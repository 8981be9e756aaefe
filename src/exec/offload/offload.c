#include "exec/offload/lane.h"

#include <stdlib.h>

/* Further offloads of a lane wait, without staging or counters, for earlier ones to end. */
enum { MOST_ACTIVE = 64, MOST_STAGED = 64 << 20 };

lane *lane_join(device *d, int rank, int ranks, group_address *mine)
{
    lane *const l = malloc(sizeof *l);
    device_group *const g = l ? d->functions->join(d, rank, ranks, mine) : NULL;
    if (!g) {
        free(l);
        return NULL;
    }
    *l = (lane){
        .device = d, .functions = d->functions, .group = g, .ranks = ranks, .end = &l->oldest};
    return l;
}

void lane_connect(lane *l, const group_address *cards)
{
    l->functions->connect_group(l->group, cards);
}

void lane_leave(lane *l)
{
    for (int peer = 0; l->broken == STATUS_DONE && l->links && peer < l->ranks; peer++)
        if (l->links[peer].signals_out)
            l->functions->free_counter(l->group, l->links[peer].signals_out);
    l->functions->leave(l->group);
    schedule_cache_free(&l->schedules);
    free(l->links);
    free(l);
}

/* Its triggers stay reserved, since not every device can withdraw them. */
static void break_down(lane *l, status why)
{
    if (l->broken != STATUS_DONE)
        return;
    l->broken = why;
    l->functions->fail(l->group);
    for (; l->oldest; l->oldest = l->oldest->next) {
        release_areas(l->oldest, false);
        l->oldest->status = why;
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

static offload *make_offload(lane *l, const call *c, const method *how)
{
    if (!l->links && !(l->links = calloc((size_t)l->ranks, sizeof *l->links)))
        return NULL;
    schedule *const s = schedule_acquire(&l->schedules, &c->problem, how, SIZE_MAX);
    if (!s)
        return NULL;
    const lowering cuts = lowering_for(l->device, c, how);
    program p;
    const bool lowered = lower(&p, &s->plan, s->round_ends, &cuts);
    schedule_release(&l->schedules, s);
    offload *const x = lowered ? malloc(sizeof *x + p.length * sizeof *x->states) : NULL;
    if (x)
        *x = (offload){.lane = l, .call = *c, .program = p};
    else
        program_free(&p);
    return x;
}

offload *offload_create(lane *l, const call *c, const method *how)
{
    offload *const x = make_offload(l, c, how);
    if (!x)
        break_down(l, STATUS_NO_MEMORY);
    return x;
}

void offload_destroy(offload *x)
{
    program_free(&x->program);
    free(x);
}

static status open_links(const offload *x)
{
    const lane *const l = x->lane;
    status outcome = STATUS_DONE;
    for (size_t number = 0; outcome == STATUS_DONE && number < x->program.length; number++) {
        const step *const s = &x->program.instructions[number].step;
        if (step_sends(s->kind) && !l->links[s->peer].signals_in)
            outcome =
                l->functions->signal_counter(l->group, s->peer, &l->links[s->peer].signals_in);
        else if (step_receives(s->kind) && !l->links[s->peer].signals_out)
            outcome = l->functions->make_counter(l->group, &l->links[s->peer].signals_out);
    }
    return outcome;
}

static void take_turns(offload *x)
{
    for (size_t number = 0; number < x->program.length; number++) {
        const instruction *const i = &x->program.instructions[number];
        x->states[number] = (instruction_state){.dependents = i->dependents};
        if (i->step.peer != NOBODY) {
            peer_link *const link = &x->lane->links[i->step.peer];
            uint64_t *const turns = step_sends(i->step.kind) ? &link->sends : &link->receives;
            x->states[number].base = (*turns)++ - i->turn;
        }
    }
    x->first_unposted = x->first_unretired = x->posted_end = 0;
    x->outcome = STATUS_DONE;
}

static status activate_next(lane *l)
{
    offload *const x = l->queued;
    if (!x || l->active == MOST_ACTIVE || l->staged_bytes > MOST_STAGED)
        return STATUS_PENDING;
    status outcome = open_links(x);
    if (outcome == STATUS_DONE)
        outcome = place_areas(x);
    if (outcome != STATUS_DONE)
        return outcome == STATUS_NO_MEMORY && l->active ? STATUS_PENDING : outcome;
    take_turns(x);
    l->posting = x;
    l->queued = x->next;
    l->active++;
    return STATUS_DONE;
}

/* These two return as post_instructions does. */
static status post_more(lane *l)
{
    status moved = STATUS_PENDING;
    for (;;) {
        const status outcome = l->posting ? post_instructions(l->posting) : activate_next(l);
        if (l->posting && l->posting->first_unposted == l->posting->program.length)
            l->posting = NULL;
        else if (outcome != STATUS_DONE)
            return outcome == STATUS_PENDING ? moved : outcome;
        moved = STATUS_DONE;
    }
}

static status retire_more(lane *l)
{
    status moved = STATUS_PENDING;
    for (offload **link = &l->oldest, *x; (x = *link) && x != l->queued;) {
        const status outcome = retire_instructions(x);
        if (outcome != STATUS_PENDING && (moved = outcome) != STATUS_DONE)
            break;
        if (x->first_unretired < x->program.length) {
            link = &x->next;
            continue;
        }
        release_areas(x, x->outcome == STATUS_DONE);
        x->status = x->outcome;
        if (!(*link = x->next))
            l->end = link;
        l->active--;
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
static status retire_and_progress(lane *l, status so_far)
{
    const status retired = is_failure(so_far) ? so_far : retire_more(l);
    if (!l->functions->progress(l->group) && !is_failure(retired))
        return STATUS_TRANSPORT_FAILED;
    return retired;
}

/* A second pass finds what the device's progress has ended. */
status offload_advance(offload *x)
{
    lane *const l = x->lane;
    for (bool moved = true; moved && l->oldest;) {
        const status before = retire_and_progress(l, post_more(l));
        const status after = l->oldest ? retire_and_progress(l, before) : before;
        if (is_failure(after))
            break_down(l, after);
        moved = before == STATUS_DONE || after == STATUS_DONE;
    }
    return x->status;
}

status offload_start(offload *x)
{
    lane *const l = x->lane;
    x->status = l->broken == STATUS_DONE ? STATUS_PENDING : l->broken;
    if (x->status != STATUS_PENDING)
        return x->status;
    x->next = NULL;
    *l->end = x;
    l->end = &x->next;
    if (!l->queued)
        l->queued = x;
    return offload_advance(x);
}

status offload_status(const offload *x)
{
    return x->status;
}
