/* Puts a plan's steps in one order. The script waits for a message only when every message not yet
 * started must wait for it too. So it holds nothing back that the plan would have let go, and is
 * free of deadlock if the plan is. */
#include "exec/p2p/lines.h"
#include "exec/p2p/schedule.h"

#include <stdlib.h>
#include <string.h>

/* Hosts send a message this short at once, without hearing from its receiver. */
enum { SHORT_BYTES = 1024, MOST_TEMPORARY_BYTES = 4 << 20, MOST_ROUNDS = 4 * MOST_ACTIONS };
enum { MOST_SEGMENTS = 4 };

typedef uint64_t action_set;

/* A step, or the half of a combine. */
typedef struct {
    line line;
    action_set waits;   /* these must have ended, directly or through others */
    action_set follows; /* this must have started */
} action;

typedef struct {
    action actions[MOST_ACTIONS];
    size_t count, scratch_bytes;
    action_set messages, started, ended;
    line lines[2 * MOST_ACTIONS];
    size_t length;
    uint8_t requests;
} draft;

static action_set only(size_t i)
{
    return (action_set)1 << i;
}

static line line_of(line_kind kind, int peer, span to, span from, span with)
{
    return (line){to.bytes,      to.offset,        from.offset,        with.offset,        peer,
                  (uint8_t)kind, (uint8_t)to.area, (uint8_t)from.area, (uint8_t)with.area, 0};
}

static bool add(draft *d, line l, action_set waits, action_set follows)
{
    if (d->count == MOST_ACTIONS)
        return false;
    for (size_t i = 0; i < d->count; i++)
        if ((waits | follows) & only(i))
            waits |= d->actions[i].waits;
    d->messages |= l.peer == NOBODY ? 0 : only(d->count);
    d->actions[d->count++] = (action){l, waits, follows};
    return true;
}

static bool add_combine(draft *d, const step *s, action_set waits, action_set follows)
{
    span incoming = s->to;
    if (waits || spans_equal(s->to, s->from)) {
        incoming = (span){AREA_SCRATCH, d->scratch_bytes, s->to.bytes};
        d->scratch_bytes += round_up(s->to.bytes, CACHE_LINE);
    }
    const line reduce = s->incoming_first ? line_of(LINE_REDUCE, NOBODY, s->to, incoming, s->from)
                                          : line_of(LINE_REDUCE, NOBODY, s->to, s->from, incoming);
    return add(d, line_of(LINE_START_RECEIVE, s->peer, incoming, s->from, s->with), 0, follows) &&
           add(d, reduce, waits | only(d->count - 1), 0);
}

static line plain_line(const step *s)
{
    if (s->kind == STEP_NODE) {
        line l = line_of(LINE_NODE, s->root, s->to, s->from, (span){.offset = s->from.bytes});
        l.request = (uint8_t)s->collective;
        return l;
    }
    const line_kind kind = step_sends(s->kind)      ? LINE_START_SEND
                           : step_receives(s->kind) ? LINE_START_RECEIVE
                           : s->kind == STEP_COPY   ? LINE_COPY
                                                    : LINE_REDUCE;
    return line_of(kind, s->peer, step_sends(s->kind) ? s->from : s->to, s->from, s->with);
}

static bool add_steps(draft *d, const plan *p)
{
    size_t first[MOST_ACTIONS], last[MOST_ACTIONS]; /* each step's actions */
    d->scratch_bytes = p->scratch_bytes;
    for (size_t number = 0; number < p->end; number++) {
        const step *const s = plan_step(p, number);
        const action_set follows = s->follows < number ? only(first[s->follows]) : 0;
        action_set waits = 0;
        for (size_t i = 0; i < s->waits; i++)
            if (plan_wait(p, s, i) < number)
                waits |= only(last[plan_wait(p, s, i)]);
        first[number] = d->count;
        if (s->kind == STEP_ENCLOSE || step_discloses(s) ||
            !(s->kind == STEP_COMBINE ? add_combine(d, s, waits, follows)
                                      : add(d, plain_line(s), waits, follows)))
            return false;
        last[number] = d->count - 1;
    }
    return d->scratch_bytes - p->scratch_bytes <= MOST_TEMPORARY_BYTES;
}

/* Lowest first. A short receive is put off, so that sends leave sooner and it can wait itself. */
static int delay_of(const line *l)
{
    if (l->kind == LINE_START_SEND)
        return 1;
    if (l->kind == LINE_START_RECEIVE)
        return l->bytes > SHORT_BYTES ? 0 : 3;
    return l->bytes > SHORT_BYTES ? 4 : 2;
}

static bool is_ready(const draft *d, size_t i)
{
    const action *const a = &d->actions[i];
    return !(d->started & only(i)) && !(a->waits & ~d->ended) && !(a->follows & ~d->started);
}

static bool start_one(draft *d)
{
    action *best = NULL;
    for (size_t i = 0; i < d->count; i++) {
        action *const a = &d->actions[i];
        if (is_ready(d, i) && a->line.kind != LINE_NODE &&
            (!best || delay_of(&a->line) < delay_of(&best->line)))
            best = a;
    }
    if (!best)
        return false;
    const action_set it = only((size_t)(best - d->actions));
    d->started |= it;
    d->ended |= it & ~d->messages;
    if (it & d->messages)
        best->line.request = d->requests++;
    d->lines[d->length++] = best->line;
    return true;
}

/* Those of the candidates for which all other messages wait that have not started. */
static action_set safe_to_await(const draft *d, action_set candidates)
{
    for (size_t i = 0; i < d->count; i++)
        if (d->messages & ~d->started & only(i))
            candidates &= d->actions[i].waits | only(i);
    return candidates;
}

/* A node step counts as a message that is awaited as it starts. */
static bool call_node(draft *d)
{
    for (size_t i = 0; i < d->count; i++)
        if (is_ready(d, i) && d->actions[i].line.kind == LINE_NODE && safe_to_await(d, only(i))) {
            d->started |= only(i);
            d->ended |= only(i);
            d->lines[d->length++] = d->actions[i].line;
            return true;
        }
    return false;
}

/* The messages that are safe to wait for, and of those the ones that let work go on soonest. */
static action_set worth_awaiting(const draft *d)
{
    const action_set safe = safe_to_await(d, d->started & ~d->ended);
    for (size_t i = 0; i < d->count; i++)
        if (!(d->started & only(i)) && safe & d->actions[i].waits)
            return safe & d->actions[i].waits;
    return safe;
}

static bool await_one(draft *d)
{
    const action_set choices = worth_awaiting(d);
    if (!choices)
        return false;
    line *const previous = &d->lines[d->length - 1];
    for (size_t i = 0; i < d->count && previous->kind <= LINE_START_RECEIVE; i++)
        if (choices & only(i) && d->actions[i].line.request == previous->request) {
            previous->kind = previous->kind == LINE_START_SEND ? LINE_SEND : LINE_RECEIVE;
            d->requests--;
            d->ended |= only(i);
            return true;
        }
    const size_t first = (size_t)__builtin_ctzll(choices);
    d->lines[d->length++] = (line){.kind = LINE_WAIT, .request = d->actions[first].line.request};
    d->ended |= only(first);
    return true;
}

static bool put_in_order(draft *d)
{
    while (start_one(d) || call_node(d) || await_one(d))
        continue;
    return (size_t)__builtin_popcountll(d->ended) == d->count;
}

/* A script would post all of a pipeline's receives at once. The host would then fetch every segment
 * before the first was combined or passed on. */
static bool is_long_pipeline(const problem *x, const method *how)
{
    const size_t segment = how->value[PARAMETER_SEGMENT];
    return segment > SHORT_BYTES && x->bytes / segment > MOST_SEGMENTS;
}

static bool build(plan *p, const problem *x, const method *how)
{
    if (is_long_pipeline(x, how))
        return false;
    while (plan_next_round(p, x, how))
        if (p->end > MOST_ACTIONS || p->rounds > MOST_ROUNDS)
            return false;
    return !p->failed && p->end <= MOST_ACTIONS;
}

/* A script cannot tell which message ends first, and so cannot keep a window full. */
static bool fits_window(const plan *p, size_t window)
{
    size_t sends = 0, receives = 0;
    for (size_t number = 0; number < p->end; number++) {
        sends += step_sends(plan_step(p, number)->kind);
        receives += step_receives(plan_step(p, number)->kind);
    }
    return !window || larger(sends, receives) <= window;
}

script *script_write(const problem *x, const method *how)
{
    plan p = {0};
    draft *const d = calloc(1, sizeof *d);
    const bool drafted = d && !plan_is_paced(x) && !plan_leaves_segments(x, how) &&
                         build(&p, x, how) && fits_window(&p, how->value[PARAMETER_WINDOW]) &&
                         add_steps(d, &p) && put_in_order(d);
    script *const s = drafted ? malloc(sizeof *s + d->length * sizeof(line)) : NULL;
    if (s) {
        *s = (script){d->scratch_bytes, d->length, *x};
        memcpy(s->lines, d->lines, d->length * sizeof(line));
    }
    plan_free(&p);
    free(d);
    return s;
}
