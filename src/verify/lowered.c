/* The model knows only what a device knows: counts, thresholds, and windows found by their turn. It
 * starts the latest instructions first, so that a missing prerequisite shows. */
#include "verify/lowered.h"

#include "exec/p2p/schedule.h"
#include "verify/world.h"

#include <stdlib.h>
#include <string.h>

/* How far back races are looked for, and how many ranks are kept from a barrier in turn. */
enum { REMEMBERED = 64, MOST_ABSENTEES = 64 };

typedef struct {
    bool started;
    uint64_t count;
} tracked;

typedef struct {
    program program;
    tracked *tracked;
    size_t oldest_open;
} player;

typedef struct {
    const scenario *scenario;
    world *world;
    player *players;
    uint32_t *signals; /* by signaller, then peer */
    bool all_posted;   /* otherwise a round at a time */
    int absent;        /* a rank that never starts, or NOBODY */
    bool moved;
    error_text *why;
} model;

static const instruction *instruction_at(const model *m, int rank, size_t number)
{
    return &m->players[rank].program.instructions[number];
}

static uint32_t *signals(const model *m, int from, int to)
{
    return &m->signals[(size_t)from * (size_t)m->scenario->ranks + (size_t)to];
}

static bool blame_instruction(const model *m, int rank, size_t number)
{
    const error_text cause = *m->why;
    return set_error(m->why, "rank %d, instruction %zu (%s): %s", rank, number,
                     step_name(instruction_at(m, rank, number)->step.kind), cause.text);
}

static bool writes_into(const step *a, const step *b)
{
    return spans_overlap(a->to, b->to) || spans_overlap(a->to, b->from) ||
           spans_overlap(a->to, b->with);
}

/* Only a wait for all its fragments puts an instruction after another. */
static bool is_ordered(const program *p, size_t number, error_text *why)
{
    bool precedes[REMEMBERED + 1] = {true}; /* by distance */
    const step *const s = &p->instructions[number].step;
    for (size_t back = 0; back <= smaller(number, REMEMBERED); back++) {
        const instruction *const i = &p->instructions[number - back];
        if (!precedes[back] && (writes_into(s, &i->step) || writes_into(&i->step, s)))
            return set_error(why, "races with instruction %zu", number - back);
        for (size_t k = 0; precedes[back] && k < i->prerequisite_count; k++) {
            const prerequisite *const c = &i->prerequisites[k];
            if (c->kind == COUNT_OF_INSTRUCTION && number - c->instruction <= REMEMBERED &&
                c->threshold >= p->instructions[c->instruction].fragments)
                precedes[number - c->instruction] = true;
        }
    }
    return true;
}

static bool is_due(const model *m, int rank, const instruction *i)
{
    for (const prerequisite *c = i->prerequisites; c < i->prerequisites + i->prerequisite_count;
         c++) {
        const uint64_t count = c->kind == COUNT_SIGNALS_IN ? *signals(m, i->step.peer, rank)
                               : c->kind == COUNT_SIGNALS_OUT
                                   ? *signals(m, rank, i->step.peer)
                                   : m->players[rank].tracked[c->instruction].count;
        if (count < c->threshold)
            return false;
    }
    return true;
}

static size_t find_window(const model *m, int rank, const instruction *send)
{
    const player *const receiver = &m->players[send->step.peer];
    for (size_t number = receiver->oldest_open; number < receiver->program.length; number++) {
        const instruction *const i = &receiver->program.instructions[number];
        if (step_receives(i->step.kind) && i->step.peer == rank && i->turn == send->turn)
            return receiver->tracked[number].started ? number : NO_STEP;
    }
    return NO_STEP;
}

static bool write_window(model *m, int rank, const instruction *send, bool seeds)
{
    const int peer = send->step.peer;
    const size_t number = find_window(m, rank, send);
    if (number == NO_STEP)
        return set_error(m->why, "the window of rank %d is not ready", peer);
    const instruction *const receive = instruction_at(m, peer, number);
    if (send->fragments != receive->fragments)
        return set_error(m->why, "sends %zu fragments, and rank %d counts %zu", send->fragments,
                         peer, receive->fragments);
    const bool accumulates = send->step.kind == STEP_CONTRIBUTE;
    if (accumulates && send->fragment_bytes % m->scenario->unit)
        return set_error(m->why, "its fragments cut an element");
    m->players[peer].tracked[number].count += send->fragments;

    const span sent = subspan(send->step.from, 0, send->fragments * send->fragment_bytes);
    const location from = {rank, sent}, to = {peer, receive->step.to};
    if (!accumulates)
        return send->step.kind == STEP_SIGNAL || world_copy(m->world, to, from, number, m->why);
    const location own = seeds ? (location){peer, receive->step.from} : to;
    return seeds && receive->step.incoming_first
               ? world_reduce(m->world, to, from, own, number, m->why)
               : world_reduce(m->world, to, own, from, number, m->why);
}

static bool fire(model *m, int rank, size_t number, bool seeds)
{
    const instruction *const i = instruction_at(m, rank, number);
    const step *const s = &i->step;
    m->players[rank].tracked[number].started = m->moved = true;
    if (step_receives(s->kind))
        return (*signals(m, rank, s->peer))++ == i->turn ||
               set_error(m->why, "its signal to rank %d is out of turn", s->peer);
    m->players[rank].tracked[number].count = i->fragments;
    if (step_sends(s->kind))
        return write_window(m, rank, i, seeds);
    const location to = {rank, s->to}, from = {rank, s->from};
    return s->kind == STEP_COPY
               ? world_copy(m->world, to, from, number, m->why)
               : world_reduce(m->world, to, from, (location){rank, s->with}, number, m->why);
}

static bool has_ended(const player *p)
{
    return p->oldest_open == p->program.length;
}

static bool take_turn(model *m, int rank, bool seeds)
{
    player *const p = &m->players[rank];
    const instruction *const all = p->program.instructions;
    for (; !has_ended(p) && p->tracked[p->oldest_open].count >= all[p->oldest_open].fragments;
         m->moved = true)
        p->oldest_open++;
    size_t end = m->all_posted ? p->program.length : p->oldest_open;
    while (end < p->program.length && all[end].round == all[p->oldest_open].round)
        end++;
    for (size_t number = end; number-- > p->oldest_open;)
        if (!p->tracked[number].started && is_due(m, rank, &all[number]) &&
            !fire(m, rank, number, seeds))
            return blame_instruction(m, rank, number);
    return true;
}

static bool judge(const model *m)
{
    for (int rank = 0; rank < m->scenario->ranks; rank++) {
        const player *const p = &m->players[rank];
        if (m->absent != NOBODY && has_ended(p) && rank != m->absent)
            return set_error(m->why, "rank %d may leave before rank %d arrives", rank, m->absent);
        if (m->absent == NOBODY && !has_ended(p)) {
            set_error(m->why, "never ends");
            return blame_instruction(m, rank, p->oldest_open);
        }
    }
    return m->scenario->collective == BARRIER || world_check_results(m->world, m->why);
}

static bool play(model *m, bool seeds)
{
    const int ranks = m->scenario->ranks;
    if (!(m->world = world_new(m->scenario)))
        return set_error(m->why, "out of memory");
    memset(m->signals, 0, (size_t)ranks * (size_t)ranks * sizeof *m->signals);
    for (int rank = 0; rank < ranks; rank++) {
        player *const p = &m->players[rank];
        memset(p->tracked, 0, p->program.length * sizeof *p->tracked);
        p->oldest_open = 0;
        m->world->ranks[rank].bytes[AREA_SCRATCH] = p->program.extent[AREA_SCRATCH];
    }
    bool right = true;
    for (m->moved = true; right && m->moved;) {
        m->moved = false;
        for (int rank = 0; right && rank < ranks; rank++)
            right = rank == m->absent || take_turn(m, rank, seeds);
    }
    right = right && judge(m);
    world_free(m->world);
    return right;
}

static bool make_program(const scenario *s, const method *how, const lowering *cuts, int rank,
                         player *p)
{
    role r;
    if (!scenario_role(s, rank, &r))
        return false;
    schedule_cache cache = {0};
    schedule *const whole = schedule_acquire(&cache, &r.problem, how, SIZE_MAX);
    const bool lowered = whole && lower(&p->program, &whole->plan, whole->round_ends, cuts);
    if (whole)
        schedule_release(&cache, whole);
    schedule_cache_free(&cache);
    role_free(&r);
    return lowered && (p->tracked = calloc(p->program.length + 1, sizeof *p->tracked));
}

static bool check(model *m, const method *how, const lowering *cuts, tampering *tamper)
{
    const int ranks = m->scenario->ranks;
    for (int rank = 0; rank < ranks; rank++) {
        player *const p = &m->players[rank];
        if (!make_program(m->scenario, how, cuts, rank, p))
            return set_error(m->why, "out of memory");
        if (tamper)
            tamper(&p->program, rank);
        for (size_t number = 0; number < p->program.length; number++)
            if (!is_ordered(&p->program, number, m->why))
                return blame_instruction(m, rank, number);
    }
    if (!play(m, cuts->seeds))
        return false;
    m->all_posted = true;
    const int absentees = m->scenario->collective == BARRIER ? ranks : 0;
    for (; m->absent < absentees; m->absent += m->absent < 0 ? 1 : 1 + ranks / (MOST_ABSENTEES + 1))
        if (!play(m, cuts->seeds))
            return false;
    return true;
}

static bool check_device(const scenario *s, const method *how, lowering cuts, tampering *tamper,
                         error_text *why)
{
    error_text fault;
    const size_t ranks = (size_t)s->ranks;
    model m = {.scenario = s,
               .players = calloc(ranks, sizeof(player)),
               .signals = calloc(ranks * ranks, sizeof(uint32_t)),
               .absent = NOBODY,
               .why = &fault};
    const bool right =
        m.players && m.signals ? check(&m, how, &cuts, tamper) : set_error(&fault, "out of memory");
    for (size_t rank = 0; m.players && rank < ranks; rank++) {
        program_free(&m.players[rank].program);
        free(m.players[rank].tracked);
    }
    free(m.players);
    free(m.signals);
    if (right)
        return true;
    set_error(why, "%s %s, lowered %s seeds, on ", collective_name(s->collective),
              method_format(how).text, cuts.seeds ? "with" : "without");
    scenario_describe(s, why);
    return append_error(why, ": %s", fault.text);
}

bool verify_tampered(const scenario *s, const method *how, tampering *tamper, error_text *why)
{
    /* Devices have only predefined operations, which commute. */
    if (!how->algorithm->on_device || !s->commutes ||
        !is_short_enough_to_lower(&(problem){.bytes = s->bytes}, how))
        return true;
    const size_t third = s->bytes / 3 + 1;
    const lowering like_a_card = {third, round_up(third, s->unit), false};
    return check_device(s, how, (lowering){SIZE_MAX, SIZE_MAX, true}, tamper, why) &&
           check_device(s, how, like_a_card, tamper, why);
}

bool verify_lowered(const scenario *s, const method *how, error_text *why)
{
    return verify_tampered(s, how, NULL, why);
}
