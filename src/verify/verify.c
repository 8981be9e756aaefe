/* Messages between two ranks match in order, and no two steps of a rank race. So every schedule
 * gives the same result, and it is enough to run one. A wider window or an eager send only removes
 * waits, so what ends here ends anywhere. */
#include "verify/verify.h"

#include "base/array.h"
#include "verify/happens_before.h"
#include "verify/node_steps.h"
#include "verify/races.h"

#include <stdlib.h>

/* Ended steps stay held this far back, so that races across rounds are seen. */
enum { REMEMBERED_STEPS = 32 };

typedef enum { WAITING, STARTED, ENDED } progress;

typedef struct {
    plan plan;
    bool has_more, queued;
    size_t round_first, oldest_open; /* the present round begins at the one; all before the other
                                        have ended */
    progress *progress;              /* of the present round's steps */
    size_t room;
    size_t node_step; /* the one that it is in, or NO_STEP */
    happens_before happens_before;
} actor;

typedef struct {
    world *world;
    const method *how;
    bool step_by_step, is_barrier;
    int ranks;
    actor *actors;
    step *node_steps; /* by rank */
    int *queue;       /* a ring of the ranks that may be able to move */
    size_t queue_first, queue_end;
    bool *marks;
    size_t mark_room;
    error_text *why;
} trial;

static const step *step_of(const trial *t, int rank, size_t number)
{
    return plan_step(&t->actors[rank].plan, number);
}

static int peer_of(const trial *t, int rank, const step *s)
{
    return scenario_peer(&t->world->scenario, rank, s->peer);
}

static progress progress_of(const actor *a, size_t number)
{
    return number < a->round_first ? ENDED : a->progress[number - a->round_first];
}

static void set_progress(actor *a, size_t number, progress now)
{
    a->progress[number - a->round_first] = now;
}

/* Puts the rank and the step in front of the cause that t->why already has. */
static bool blame(trial *t, int rank, size_t number)
{
    const error_text cause = *t->why;
    const step *s = step_of(t, rank, number);
    set_error(t->why, "rank %d, step %zu (%s", rank, number, step_name(s->kind));
    if (s->to.bytes || s->from.bytes)
        append_error(t->why, " %s", format_span(s->to.bytes ? s->to : s->from).text);
    if (s->peer != NOBODY)
        append_error(t->why, " %s %d", step_sends(s->kind) ? "to" : "from", peer_of(t, rank, s));
    return append_error(t->why, "): %s", cause.text);
}

static void enqueue(trial *t, int rank)
{
    if (!t->actors[rank].queued)
        t->queue[t->queue_end++ % (size_t)t->ranks] = rank;
    t->actors[rank].queued = true;
}

static bool make_room(trial *t, actor *a)
{
    const size_t held = a->plan.end - a->plan.first;
    return RESERVE(a->progress, a->room, held) && RESERVE(t->marks, t->mark_room, held) &&
           (!t->is_barrier || happens_before_extend(&a->happens_before, &a->plan));
}

static bool is_well_formed(trial *t, int rank, size_t number)
{
    const step *s = step_of(t, rank, number);
    if ((step_sends(s->kind) || step_receives(s->kind)) &&
        (peer_of(t, rank, s) == NOBODY || peer_of(t, rank, s) == rank))
        return set_error(t->why, "%d is not another rank", s->peer);
    return step_is_free_of_races(&t->actors[rank].plan, number, t->marks, t->why);
}

static bool build_round(trial *t, int rank)
{
    actor *a = &t->actors[rank];
    participant *me = &t->world->ranks[rank];
    plan *p = &a->plan;
    const size_t rounds = p->rounds;
    plan_retire(p, p->end - smaller(p->end - p->first, REMEMBERED_STEPS));
    a->round_first = p->end;
    a->has_more = plan_next_round(p, &me->role.problem, t->how);
    if (p->failed || !make_room(t, a))
        return set_error(t->why, "out of memory");
    if (p->rounds_built > 1 && (p->rounds != rounds || p->scratch_bytes != me->bytes[AREA_SCRATCH]))
        return set_error(t->why, "rank %d, step %zu: round %zu claims other rounds or scratch",
                         rank, a->round_first, p->rounds_built - 1);
    me->bytes[AREA_SCRATCH] = p->scratch_bytes;
    for (size_t number = a->round_first; number < p->end; number++) {
        set_progress(a, number, WAITING);
        if (!is_well_formed(t, rank, number))
            return blame(t, rank, number);
    }
    return true;
}

static bool move_data(trial *t, int sender, const step *sent, int receiver, size_t number)
{
    static const step_kind answers[] = {
        [STEP_SEND] = STEP_RECV, [STEP_CONTRIBUTE] = STEP_COMBINE, [STEP_SIGNAL] = STEP_AWAIT};
    const step *s = step_of(t, receiver, number);
    const location to = {receiver, s->to}, own = {receiver, s->from};
    const location incoming = {sender, sent->from};
    if (s->kind != answers[sent->kind])
        return set_error(t->why, "meets a %s", step_name(sent->kind));
    if (s->kind == STEP_COMBINE)
        return world_reduce(t->world, to, s->incoming_first ? incoming : own,
                            s->incoming_first ? own : incoming, number, t->why);
    return s->kind == STEP_AWAIT || world_copy(t->world, to, incoming, number, t->why);
}

static bool deliver(trial *t, int sender, size_t send, int receiver, size_t receive)
{
    if (!move_data(t, sender, step_of(t, sender, send), receiver, receive))
        return blame(t, receiver, receive);
    if (t->is_barrier)
        happens_before_pass(&t->actors[receiver].happens_before, receive,
                            &t->actors[sender].happens_before, send);
    set_progress(&t->actors[sender], send, ENDED);
    set_progress(&t->actors[receiver], receive, ENDED);
    return true;
}

/* Ends a transfer if its other half has started. If not, that half will find it. */
static bool start_transfer(trial *t, int rank, size_t number)
{
    const step *s = step_of(t, rank, number);
    const int peer = peer_of(t, rank, s);
    const actor *other = &t->actors[peer];
    const int me = t->world->ranks[rank].role.problem.rank +
                   (s->peer >= t->world->ranks[rank].role.problem.ranks
                        ? t->world->ranks[peer].role.problem.ranks
                        : 0);
    set_progress(&t->actors[rank], number, STARTED);
    for (size_t i = other->oldest_open; i < other->plan.end; i++) {
        const step *half = plan_step(&other->plan, i);
        if (half->peer != me || progress_of(other, i) != STARTED ||
            step_sends(half->kind) == step_sends(s->kind))
            continue;
        enqueue(t, peer);
        return step_sends(s->kind) ? deliver(t, rank, number, peer, i)
                                   : deliver(t, peer, i, rank, number);
    }
    return true;
}

static int absent_housemate(const trial *t, int rank)
{
    const housemates h = housemates_of(&t->world->scenario, rank);
    for (int i = h.count; i-- > 0;)
        if (t->actors[housemate(h, i)].node_step == NO_STEP)
            return housemate(h, i);
    return NOBODY;
}

/* The last rank to arrive ends it for all. */
static bool start_node_step(trial *t, int rank, size_t number)
{
    actor *const me = &t->actors[rank];
    if (me->node_step != NO_STEP)
        return set_error(t->why, "may overtake step %zu", me->node_step) || blame(t, rank, number);
    set_progress(me, me->node_step = number, STARTED);
    const step *const s = step_of(t, rank, number);
    t->node_steps[rank] = *s;
    if (absent_housemate(t, rank) != NOBODY)
        return true;
    const housemates h = housemates_of(&t->world->scenario, rank);
    for (int i = 0; t->is_barrier && s->collective == BARRIER && i < 2 * h.count; i++) {
        actor *const other = &t->actors[housemate(h, i % h.count)];
        actor *const to = i < h.count ? me : other, *const from = i < h.count ? other : me;
        happens_before_pass(&to->happens_before, to->node_step, &from->happens_before,
                            from->node_step);
    }
    for (int i = 0; i < h.count; i++) {
        actor *const other = &t->actors[housemate(h, i)];
        set_progress(other, other->node_step, ENDED);
        other->node_step = NO_STEP;
        enqueue(t, housemate(h, i));
    }
    return world_node_step(t->world, h, t->node_steps, number, t->why) || blame(t, rank, number);
}

static bool start(trial *t, int rank, size_t number)
{
    actor *a = &t->actors[rank];
    const step *s = step_of(t, rank, number);
    if (t->is_barrier)
        happens_before_start(&a->happens_before, &a->plan, number);
    if (s->peer != NOBODY)
        return start_transfer(t, rank, number);
    if (s->kind == STEP_NODE)
        return start_node_step(t, rank, number);
    set_progress(a, number, ENDED);
    const location to = {rank, s->to}, from = {rank, s->from}, with = {rank, s->with};
    if (s->kind == STEP_ENCLOSE)
        return world_enclose(t->world, to, from, number, t->why) || blame(t, rank, number);
    return (s->kind == STEP_COPY ? world_copy(t->world, to, from, number, t->why)
                                 : world_reduce(t->world, to, from, with, number, t->why)) ||
           blame(t, rank, number);
}

static bool may_start(const trial *t, const actor *a, size_t number)
{
    const step *s = plan_step(&a->plan, number);
    if (progress_of(a, number) != WAITING || (t->step_by_step && number != a->oldest_open))
        return false;
    for (size_t i = 0; i < s->waits; i++)
        if (progress_of(a, plan_wait(&a->plan, s, i)) != ENDED)
            return false;
    return s->follows == NO_STEP || progress_of(a, s->follows) != WAITING;
}

/* Steps wait only for earlier ones, so one pass over a round does all that can be done. */
static bool advance(trial *t, int rank)
{
    actor *a = &t->actors[rank];
    for (;;) {
        for (size_t number = a->oldest_open; number < a->plan.end; number++) {
            if (may_start(t, a, number) && !start(t, rank, number))
                return false;
            if (number == a->oldest_open && progress_of(a, number) == ENDED)
                a->oldest_open++;
        }
        if (a->oldest_open < a->plan.end || !a->has_more)
            return true;
        if (!build_round(t, rank))
            return false;
    }
}

static bool is_stuck(const trial *t, int rank)
{
    return t->actors[rank].oldest_open < t->actors[rank].plan.end;
}

/* Follows the waits to where they begin: a rank that has finished, or a cycle. */
static bool explain_hang(trial *t, int rank)
{
    for (int hops = 0;; hops++) {
        const size_t number = t->actors[rank].oldest_open;
        const step *s = step_of(t, rank, number);
        const int peer = s->kind == STEP_NODE ? absent_housemate(t, rank) : peer_of(t, rank, s);
        if (!is_stuck(t, peer))
            set_error(t->why, "%s: rank %d has finished",
                      step_sends(s->kind) ? "the message is left over" : "nothing is sent", peer);
        else if (hops == t->ranks)
            set_error(t->why, "deadlock: a cycle of waits goes on through rank %d, step %zu", peer,
                      t->actors[peer].oldest_open);
        else {
            rank = peer;
            continue;
        }
        return blame(t, rank, number);
    }
}

static bool holds_everyone(trial *t)
{
    for (int rank = 0; rank < t->ranks; rank++) {
        const actor *a = &t->actors[rank];
        const rank_range others = scenario_others(&t->world->scenario, rank);
        for (int other = others.first; other < others.first + others.count; other++)
            if (!happens_before_knows(&a->happens_before, &a->plan, other))
                return set_error(t->why,
                                 "rank %d, after %zu steps: may leave before rank %d arrives", rank,
                                 a->plan.end, other);
    }
    return true;
}

static bool run(trial *t)
{
    for (int rank = 0; rank < t->ranks; rank++) {
        t->actors[rank] = (actor){.has_more = true,
                                  .node_step = NO_STEP,
                                  .happens_before = {.rank = rank, .ranks = t->ranks}};
        enqueue(t, rank);
    }
    while (t->queue_first < t->queue_end) {
        const int rank = t->queue[t->queue_first++ % (size_t)t->ranks];
        t->actors[rank].queued = false;
        if (!advance(t, rank))
            return false;
    }
    for (int rank = 0; rank < t->ranks; rank++)
        if (is_stuck(t, rank))
            return explain_hang(t, rank);
    return t->is_barrier ? holds_everyone(t) : world_check_results(t->world, t->why);
}

static bool try_scenario(const scenario *s, const method *how, bool step_by_step, error_text *why)
{
    error_text fault;
    const int ranks = scenario_ranks(s);
    trial t = {.world = world_new(s),
               .how = how,
               .step_by_step = step_by_step,
               .is_barrier = s->collective == BARRIER,
               .ranks = ranks,
               .actors = calloc((size_t)ranks, sizeof(actor)),
               .node_steps = calloc((size_t)ranks, sizeof(step)),
               .queue = calloc((size_t)ranks, sizeof(int)),
               .why = &fault};
    const bool right = t.world && t.actors && t.node_steps && t.queue
                           ? run(&t)
                           : set_error(&fault, "out of memory");
    for (int rank = 0; t.actors && rank < ranks; rank++) {
        plan_free(&t.actors[rank].plan);
        happens_before_free(&t.actors[rank].happens_before);
        free(t.actors[rank].progress);
    }
    free(t.actors);
    free(t.node_steps);
    free(t.queue);
    free(t.marks);
    world_free(t.world);
    if (right)
        return true;
    set_error(why, "%s %s on ", collective_name(s->collective), method_format(how).text);
    scenario_describe(s, why);
    return append_error(why, ": %s", fault.text);
}

bool verify(const scenario *s, const method *how, error_text *why)
{
    return try_scenario(s, how, false, why);
}

bool verify_step_by_step(const scenario *s, const method *how, error_text *why)
{
    return try_scenario(s, how, true, why);
}
