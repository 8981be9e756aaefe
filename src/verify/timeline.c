#include "verify/timeline.h"

#include "algorithms/cost.h"
#include "base/array.h"
#include "verify/envelopes.h"

#include <stdlib.h>

/* A rank's sends, or its receives, of which the runner keeps only so many under way. */
typedef struct {
    size_t room, next_to_end;
} window;

/* The step that must end to make room for one more, or NO_STEP. */
static size_t make_room(window *w, const rank_timeline *t, step_kind kind)
{
    if (w->room) {
        w->room--;
        return NO_STEP;
    }
    while (t->steps[w->next_to_end].step.kind != kind)
        w->next_to_end++;
    return w->next_to_end++;
}

static bool record(rank_timeline *to, wait_list *list, const plan *p, int peer, window windows[2])
{
    const step *const s = plan_step(p, to->count);
    if (!RESERVE(to->steps, list->step_room, to->count + 1) ||
        !RESERVE(list->waits, list->wait_room, list->wait_count + s->waits + 1))
        return false;
    timed_step *const timed = &to->steps[to->count++];
    *timed = (timed_step){*s, to->rounds, -1, -1, NO_STEP};
    timed->step.peer = peer;
    timed->step.first_wait = list->wait_count;
    for (size_t i = 0; i < s->waits; i++)
        list->waits[list->wait_count++] = plan_wait(p, s, i);
    const size_t leaving =
        peer == NOBODY ? NO_STEP : make_room(&windows[step_sends(s->kind)], to, s->kind);
    if (leaving != NO_STEP) {
        list->waits[list->wait_count++] = leaving;
        timed->step.waits++;
    }
    to->bytes_sent += step_sends(s->kind) ? s->from.bytes : 0;
    to->bytes_received += step_receives(s->kind) ? s->to.bytes : 0;
    return true;
}

/* Stops early once it has more than `most` steps. False if memory ran out. */
static bool record_rank(rank_timeline *to, wait_list *list, const scenario *s, int rank,
                        const method *how, size_t most)
{
    role r;
    if (!scenario_role(s, rank, &r))
        return false;
    plan p = {0};
    size_t round_firsts[ROUNDS_HELD] = {0};
    const size_t room = how->value[PARAMETER_WINDOW] ? how->value[PARAMETER_WINDOW] : SIZE_MAX;
    window windows[2] = {{room, 0}, {room, 0}};
    bool well = true;
    for (bool more = true; more && well && to->count <= most;) {
        more = plan_next_round(&p, &r.problem, how);
        well = !p.failed;
        if (to->count == p.end)
            continue;
        round_firsts[to->rounds % ROUNDS_HELD] = to->count;
        while (well && to->count < p.end)
            well = record(to, list, &p, scenario_peer(s, rank, plan_step(&p, to->count)->peer),
                          windows);
        plan_retire(&p, round_firsts[++to->rounds % ROUNDS_HELD]);
    }
    to->scratch_bytes = p.scratch_bytes;
    plan_free(&p);
    role_free(&r);
    return well;
}

typedef struct {
    timeline *timeline;
    wait_list *lists;
} notebook;

static bool note_posting(void *subject, int rank, step s, size_t cause)
{
    rank_timeline *const to = &((notebook *)subject)->timeline->of[rank];
    wait_list *const list = &((notebook *)subject)->lists[rank];
    if (!RESERVE(to->steps, list->step_room, to->count + 1) ||
        !RESERVE(list->waits, list->wait_room, list->wait_count + 1))
        return false;
    s.follows = NO_STEP;
    for (size_t i = 0; i < to->count; i++)
        if (to->steps[i].step.kind == s.kind && to->steps[i].step.peer == s.peer)
            s.follows = i;
    s.first_wait = list->wait_count;
    if ((s.waits = cause != NO_STEP))
        list->waits[list->wait_count++] = cause;
    to->steps[to->count++] = (timed_step){s, 0, -1, -1, NO_STEP};
    to->rounds = 1;
    to->bytes_sent += s.from.bytes;
    return true;
}

static void note_match(void *subject, int rank, size_t number, size_t bytes)
{
    rank_timeline *const to = &((notebook *)subject)->timeline->of[rank];
    to->steps[number].step.to = (span){AREA_OUT, 0, bytes};
    to->bytes_received += bytes;
}

/* Half of a message. Sorted, the sends come first, and the receives after them in the same order.
 */
typedef struct {
    int receives, sender, receiver;
    uint32_t number;
} half;

static int by_channel(const void *left, const void *right)
{
    const half *const a = left, *const b = right;
    if (a->receives != b->receives)
        return a->receives - b->receives;
    if (a->sender != b->sender)
        return a->sender - b->sender;
    if (a->receiver != b->receiver)
        return a->receiver - b->receiver;
    return (a->number > b->number) - (a->number < b->number);
}

static bool pair_up(timeline *t, size_t steps, error_text *why)
{
    half *const halves = calloc(steps + 1, sizeof *halves);
    if (!halves)
        return set_error(why, "out of memory");
    size_t count = 0;
    for (int rank = 0; rank < t->ranks; rank++)
        for (uint32_t i = 0; i < t->of[rank].count; i++) {
            const step *const s = &t->of[rank].steps[i].step;
            if (s->peer != NOBODY)
                halves[count++] =
                    step_sends(s->kind) ? (half){0, rank, s->peer, i} : (half){1, s->peer, rank, i};
        }
    qsort(halves, count, sizeof *halves, by_channel);
    t->messages = count / 2;
    bool paired = count % 2 == 0;
    for (size_t i = 0; paired && i < t->messages; i++) {
        const half out = halves[i], in = halves[t->messages + i];
        paired =
            in.receives > out.receives && in.sender == out.sender && in.receiver == out.receiver;
        if (paired) {
            t->of[out.sender].steps[out.number].partner = in.number;
            t->of[in.receiver].steps[in.number].partner = out.number;
        }
    }
    free(halves);
    return paired || set_error(why, "sends and receives do not match; see tutti verify");
}

bool timeline_fill(timeline *t, wait_list *lists, const scenario *s, const method *how,
                   error_text *why)
{
    size_t steps = 0;
    const envelope_recorder recorder = {note_posting, note_match, &(notebook){t, lists}};
    if (how->algorithm->uses_envelopes && !record_envelopes(s, how, &recorder, why))
        return false;
    for (int rank = 0; rank < t->ranks; rank++) {
        if (how->algorithm->build &&
            !record_rank(&t->of[rank], &lists[rank], s, rank, how, MOST_TIMED_STEPS - steps))
            return set_error(why, "out of memory");
        if ((steps += t->of[rank].count) > MOST_TIMED_STEPS)
            return set_error(why, "the plans have more than %d steps in all", MOST_TIMED_STEPS);
        t->bytes += t->of[rank].bytes_sent;
    }
    return pair_up(t, steps, why);
}

void timeline_free(timeline *t)
{
    for (int rank = 0; t->of && rank < t->ranks; rank++)
        free(t->of[rank].steps);
    free(t->of);
    *t = (timeline){0};
}
