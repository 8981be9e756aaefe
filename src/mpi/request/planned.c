#include "mpi/request/planned.h"

#include "base/clock.h"
#include "mpi/host/job.h"
#include "mpi/request/fitting.h"
#include "mpi/request/peek.h"
#include "select/announce.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

/* ---- Running one plan ---- */

/* While the ranks of this node wait for each other, the plan's messages keep moving. */
static bool keep_moving(void *r)
{
    const bool polls = run_awaits_messages(r);
    run_advance(r);
    return polls;
}

static bool make_node_call(planned *p)
{
    call *const within = run_take_node_call(p->run);
    if (within)
        run_end_node_call(p->run, messenger_call_node(p->messenger, within,
                                                      &(wait_callback){keep_moving, p->run}));
    return within;
}

static void drop_run(planned *p)
{
    if (p->run)
        run_destroy(p->run);
    p->run = NULL;
}

/* A run that is still there from an earlier start is the right one. */
static status start_run(planned *p)
{
    runner *const r = p->messenger->runner;
    context *const x = p->context;
    resolved_call *const known = p->blocks && !p->timed_since
                                     ? resolved_note(&x->resolved, &x->can, &p->call, &p->running)
                                     : NULL;
    if (known) {
        known->wants_full_blocks = p->messenger->wants_full_blocks;
        known->telling = p->telling;
        known->is_ready = known->script && !p->notes;
    }
    if (known && known->script)
        return runner_play(r, known->script, p->call.in.base, p->call.out.base, p->call.reducer);
    if (!p->run && !(p->run = run_create(r, &p->call, &p->running.method)))
        return STATUS_NO_MEMORY;
    status outcome = p->blocks ? run_play(p->run) : STATUS_PENDING;
    if (outcome == STATUS_PENDING)
        outcome = run_start(p->run);
    for (; p->blocks && outcome == STATUS_PENDING; outcome = run_advance(p->run)) {
        if (!make_node_call(p))
            messenger_idle(p->messenger);
    }
    return outcome;
}

/* Once all ranks know the same size. A rooted call that is not announced follows its senders. */
static status start_moving(planned *p)
{
    const problem *const x = &p->call.problem;
    const bool is_agreed = p->choice->announces || !collective_has_root(x->collective);
    if (p->blocks && p->context->trials && p->choice->is_default && is_agreed &&
        (p->kind = trial_kind_of(x->collective, x->bytes))) {
        if (trials_choose(p->context->trials, x, &job.settings.link, &p->choice->method))
            p->timed_since = monotonic_nanoseconds();
        p->messenger->wants_full_blocks |= !follows_senders(x, p->choice->method.algorithm);
    }
    p->running = *p->choice;
    p->stage = MOVING;
    return start_run(p);
}

/* ---- Announced sizes ---- */

static bool knows_size(const problem *x)
{
    return (x->rank == x->root) != (x->collective == GATHER);
}

static status move_data(planned *p, size_t bytes)
{
    const call *const given = p->given;
    const size_t room = given->problem.bytes;
    const bool gathers = given->problem.collective == GATHER;
    const status fit = fit_to_plan(&p->call, given, &p->choice->method);
    const bool exchanges = given->problem.collective == ALLTOALL;
    const bool overflows = bytes > room || (fit == STATUS_PENDING && exchanges);
    p->verdict = overflows || fit == STATUS_PENDING ? STATUS_TRUNCATED : fit;
    if (fit == STATUS_PENDING && !exchanges) /* its block fits no rank's place */
        p->messenger->has_failed = p->call.problem.in_place = true;
    if (bytes != room) {
        p->call.problem.bytes = bytes;
        p->call.problem.in_place |= gathers;
        p->choice->method = announced_method(&p->call.problem, &job.settings.link);
    }
    load_fitted(&p->call, given);
    if (overflows) { /* other ranks may have the room, and depend on this one */
        if (!(p->overflow = calloc(gathers || exchanges ? (size_t)given->problem.ranks : 1, bytes)))
            return STATUS_NO_MEMORY;
        p->call.out = packed_buffer(p->overflow);
    } else if (bytes && bytes < room && gathers) {
        narrow_places(&p->call.out, room, bytes);
    }
    return start_moving(p);
}

/* A note for each rank, and behind them this rank's own. */
static status pass_notes(planned *p)
{
    const problem *const x = &p->given->problem;
    const size_t others = x->rank == x->root && x->collective != BCAST ? (size_t)x->ranks : 0;
    const uint64_t bytes = htole64(x->bytes);
    if (!(p->notes = malloc((others + 1) * NOTE_BYTES)))
        return STATUS_NO_MEMORY;
    for (size_t i = 0; i <= others; i++)
        memcpy(p->notes + i * NOTE_BYTES, &bytes, NOTE_BYTES);
    const buffer all = packed_buffer(p->notes), own = packed_buffer(p->notes + others * NOTE_BYTES);
    p->call = (call){*x, .in = x->collective == GATHER ? own : all,
                     .out = x->collective == GATHER ? all : own};
    p->call.problem.bytes = NOTE_BYTES;
    p->call.problem.in_place = false;
    p->stage = NOTING;
    return start_run(p);
}

/* The senders of a gather have each chosen by their own size, so those must be equal. */
static status follow_notes(planned *p)
{
    const problem *const x = &p->given->problem;
    drop_run(p);
    if (knows_size(x))
        return move_data(p, x->bytes);
    const char *const first = p->notes + (x->collective == GATHER && x->root == 0 ? NOTE_BYTES : 0);
    for (int rank = 0; x->collective == GATHER && rank < x->ranks; rank++)
        if (rank != x->root && memcmp(p->notes + (size_t)rank * NOTE_BYTES, first, NOTE_BYTES) != 0)
            return STATUS_TRUNCATED;
    uint64_t bytes = 0;
    memcpy(&bytes, first, NOTE_BYTES);
    return move_data(p, le64toh(bytes));
}

static status peek(planned *p)
{
    size_t bytes = 0;
    const status outcome = peek_size(p->messenger, &p->telling, p->blocks, &bytes);
    if (outcome != STATUS_DONE)
        return outcome;
    /* An empty message tells of a failure, which running the envelope passes on. */
    return bytes && bytes != NOTE_BYTES ? move_data(p, bytes) : pass_notes(p);
}

static status announce(planned *p)
{
    const problem *const x = &p->given->problem;
    if (p->blocks && !x->bytes) /* as the hosts do */
        return STATUS_DONE;
    p->running = *p->choice;
    p->running.method = envelope_method(x, &job.settings.link);
    if (knows_size(x))
        return is_enclosed(x, &p->choice->method, &p->running.method) ? move_data(p, x->bytes)
                                                                      : pass_notes(p);
    p->choice->method = p->chosen;
    p->stage = PEEKING;
    const status outcome = find_telling_step(*x, &p->running.method, &p->telling);
    return outcome == STATUS_DONE ? peek(p) : outcome;
}

/* ---- Sizes that are asked for ---- */

static size_t bytes_sent(const call *c)
{
    return c->problem.bytes - (c->problem.collective == ALLGATHER ? (size_t)c->spare : 0);
}

static size_t place_bytes(const call *c)
{
    return bytes_sent(c) + (size_t)c->spare;
}

/* All blocks travel as long as the longest. The padded output lies first, and then the input. */
static status move_padded(planned *p)
{
    const call *const given = p->given;
    const size_t ranks = (size_t)given->problem.ranks, own = bytes_sent(given);
    const size_t inputs = given->problem.collective == ALLTOALL ? ranks : 1;
    size_t longest = 0;
    for (size_t rank = 0; rank < ranks; rank++)
        longest = larger(longest, p->messenger->query.sizes[rank]);
    if (!(p->padded = calloc(ranks + inputs, larger(longest, 1))))
        return STATUS_NO_MEMORY;
    p->call = (call){given->problem, .in = packed_buffer(p->padded + ranks * longest),
                     .out = packed_buffer(p->padded)};
    p->call.problem.bytes = longest;
    for (size_t i = 0; i < inputs; i++)
        buffer_read(&given->in, i * own, own, p->call.in.base + i * longest);
    choose_plan(p->choice, &job.settings, &p->context->can, &p->call,
                p->blocks ? BLOCKING : NONBLOCKING);
    p->messenger->wants_full_blocks = true;
    return start_moving(p);
}

static status unpad(const planned *p)
{
    const size_t room = place_bytes(p->given);
    status outcome = STATUS_DONE;
    for (size_t rank = 0; rank < (size_t)p->call.problem.ranks; rank++) {
        const size_t bytes = p->messenger->query.sizes[rank];
        if (bytes > room)
            outcome = STATUS_TRUNCATED;
        else
            buffer_write(&p->given->out, rank * room, bytes,
                         p->padded + rank * p->call.problem.bytes);
    }
    return outcome;
}

static status hear_answers(planned *p, status outcome)
{
    for (; p->blocks && outcome == STATUS_PENDING; outcome = query_advance(&p->messenger->query))
        messenger_idle(p->messenger);
    return outcome == STATUS_DONE ? move_padded(p) : outcome;
}

static status ask_if_need_be(planned *p)
{
    const problem *const x = &p->given->problem;
    size_query *const q = &p->messenger->query;
    if (p->given->spare > 0) {
        p->stage = ASKING;
        return hear_answers(p, query_ask(q, x->rank, bytes_sent(p->given)));
    }
    query_expect(q, x->rank, x->bytes, p->given->out, place_bytes(p->given));
    return move_data(p, x->bytes);
}

/* ---- Sizes that are surveyed ---- */

/* NULL if the call takes no part in one. */
static survey *survey_of(const planned *p)
{
    const problem *const x = &p->given->problem;
    sequence *const s = p->messenger->sequence;
    if (!p->choice->is_default || !can_survey(x))
        return NULL;
    return x->collective == ALLTOALLV ? &s->alltoallv : &s->alltoallw;
}

static void follow_survey(planned *p, survey *s)
{
    const method next = survey_choose(s, &p->given->problem, &job.settings.link);
    if (!methods_equal(&next, &p->choice->method))
        drop_run(p);
    p->choice->method = next;
}

/* ---- The whole ---- */

void planned_init(planned *p, context *x, const call *c, choice *made, form shape)
{
    p->context = x;
    p->messenger = NULL;
    p->given = c;
    p->choice = made;
    p->chosen = made->method;
    p->blocks = shape == BLOCKING;
    p->notes = p->overflow = p->padded = NULL;
    p->telling = (step){.kind = STEP_COPY};
    p->run = NULL;
    p->kind = 0;
    p->timed_since = 0;
}

static status go_on(planned *p, status outcome)
{
    if (outcome == STATUS_DONE && p->stage == NOTING)
        outcome = follow_notes(p);
    if (outcome == STATUS_PENDING)
        return outcome;
    if (outcome == STATUS_DONE && p->padded)
        outcome = unpad(p);
    outcome = query_end(&p->messenger->query, outcome);
    if (p->choice->method.algorithm->carrier && survey_of(p))
        survey_note(survey_of(p), &p->given->problem, &job.settings.link,
                    runner_traffic(p->messenger->runner));
    if (outcome == STATUS_NO_MEMORY) /* messages that it has left out would be awaited */
        runner_break(p->messenger->runner, outcome);
    if (p->timed_since)
        trials_note_time(p->context->trials, monotonic_nanoseconds() - p->timed_since);
    if (p->blocks && outcome != STATUS_NO_MEMORY)
        context_note_call(p->context, p->given->problem.collective, p->given->problem.bytes,
                          p->kind);
    if (p->choice->announces || p->padded || p->overflow)
        planned_destroy(p);
    return outcome == STATUS_DONE ? p->verdict : outcome;
}

status planned_start(planned *p, messenger *m, bool may_reduce)
{
    const problem *const x = &p->given->problem;
    p->messenger = m;
    if (!messenger_runner(p->messenger))
        return STATUS_NO_MEMORY;
    runner_hold_reductions(p->messenger->runner, !may_reduce);
    if (survey_of(p))
        follow_survey(p, survey_of(p));
    messenger_begin(p->messenger, x->collective,
                    p->choice->announces || !follows_senders(x, p->choice->method.algorithm));
    p->stage = MOVING;
    p->verdict = STATUS_DONE;
    if (p->choice->may_ask && x->bytes)
        return go_on(p, ask_if_need_be(p));
    return go_on(p, p->choice->announces ? announce(p) : move_data(p, x->bytes));
}

status planned_advance(planned *p, bool may_reduce)
{
    runner_hold_reductions(p->messenger->runner, !may_reduce);
    if (p->stage == ASKING)
        return go_on(p, hear_answers(p, query_advance(&p->messenger->query)));
    return go_on(p, p->stage == PEEKING ? peek(p) : run_advance(p->run));
}

status planned_run(context *x, const call *c, choice *made)
{
    planned p;
    planned_init(&p, x, c, made, BLOCKING);
    const status outcome = planned_start(&p, &x->blocking, true);
    planned_destroy(&p);
    return outcome;
}

void planned_destroy(planned *p)
{
    drop_run(p);
    free(p->notes);
    free(p->overflow);
    free(p->padded);
    p->notes = p->overflow = p->padded = NULL;
}
