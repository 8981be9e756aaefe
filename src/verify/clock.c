/* A rank has one processor, and a node one link in each direction, which takes messages in turn.
 * The rank that can act soonest always acts next. */
#include "verify/clock.h"

#include "algorithms/cost.h"
#include "verify/node_steps.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    double arrival; /* of a receive's data; negative until it is known */
    size_t depth;
} step_facts;

typedef struct {
    step_facts *facts;
    size_t oldest_open;
    size_t node_step; /* the one that it is in, or NO_STEP */
    double free;      /* when its processor is */
} actor;

typedef struct {
    double free_out, free_in;
    size_t bytes_out, bytes_in;
} port;

typedef struct {
    const scenario *scenario;
    link_model between;
    timeline *timeline;
    wait_list *lists;
    actor *actors;
    port *ports; /* one for each node, and then one for each rank, for messages within a node */
    /* A tournament: leaf ranks + r has when rank r can act, and a parent the sooner of its two. */
    struct entry {
        double time;
        int rank;
        size_t number;
    } * soonest;
} clock_state;

static timed_step *step_at(const clock_state *c, int rank, size_t number)
{
    return &c->timeline->of[rank].steps[number];
}

static double greater(double a, double b)
{
    return a > b ? a : b;
}

static double known(double time)
{
    return time < 0 ? INFINITY : time;
}

static double waits_end(const clock_state *c, int rank, size_t number)
{
    const step *const s = &step_at(c, rank, number)->step;
    step_facts *const facts = c->actors[rank].facts;
    double time = 0;
    for (size_t i = 0; i < s->waits; i++) {
        const size_t earlier = c->lists[rank].waits[s->first_wait + i];
        time = greater(time, known(step_at(c, rank, earlier)->end));
        facts[number].depth = larger(facts[number].depth, facts[earlier].depth);
    }
    return time;
}

/* When the processor could next do something for a step: start it, or take in its message. */
static double ready_at(const clock_state *c, int rank, size_t number)
{
    const timed_step *const t = step_at(c, rank, number);
    const step_facts *const facts = c->actors[rank].facts;
    ASSUME(facts);
    const double arrival = known(facts[number].arrival);
    if (t->start >= 0)
        return t->end >= 0 || isinf(arrival) ? INFINITY
                                             : greater(arrival, waits_end(c, rank, number));
    if (t->step.follows != NO_STEP && step_at(c, rank, t->step.follows)->start < 0)
        return INFINITY;
    return t->step.kind == STEP_COMBINE ? 0 : waits_end(c, rank, number);
}

static void reconsider(clock_state *c, int rank)
{
    actor *const a = &c->actors[rank];
    const rank_timeline *const mine = &c->timeline->of[rank];
    struct entry next = {INFINITY, rank, NO_STEP};
    while (a->oldest_open < mine->count && mine->steps[a->oldest_open].end >= 0 &&
           mine->steps[a->oldest_open].end <= a->free)
        a->oldest_open++;
    double opens = a->free; /* a round enters once the one ROUNDS_HELD before it has ended */
    for (size_t i = a->oldest_open, past = i; i < mine->count && opens < next.time; i++) {
        for (; mine->steps[past].round + ROUNDS_HELD <= mine->steps[i].round; past++)
            opens = greater(opens, known(mine->steps[past].end));
        const double time = greater(opens, ready_at(c, rank, i));
        if (time < next.time)
            next = (struct entry){time, rank, i};
    }
    size_t place = (size_t)c->timeline->ranks + (size_t)rank;
    for (c->soonest[place] = next; place > 1; place /= 2) {
        const struct entry *const pair = &c->soonest[place & ~(size_t)1];
        c->soonest[place / 2] = pair[pair[1].time < pair[0].time];
    }
}

static bool crosses_nodes(const clock_state *c, int rank, int peer)
{
    const placement *const where = c->scenario->placement;
    return where && where->node_of[rank] != where->node_of[peer];
}

static const link_model *link_to(const clock_state *c, int rank, int peer)
{
    return crosses_nodes(c, rank, peer) ? &c->between : &built_in_links[LINK_MEMORY];
}

static port *port_of(const clock_state *c, int rank, int peer)
{
    return &c->ports[crosses_nodes(c, rank, peer) ? c->scenario->placement->node_of[rank]
                                                  : c->timeline->ranks + rank];
}

/* Puts a message on the link, if its send has started and need not wait for the receive. */
static void try_to_transmit(clock_state *c, int rank, size_t number)
{
    timed_step *const send = step_at(c, rank, number);
    const int peer = send->step.peer;
    const link_model *const link = link_to(c, rank, peer);
    const size_t bytes = send->step.from.bytes;
    const double latency = 1e-9 * (double)link->latency;
    double time = known(send->start) + 1e-9 * (double)link->overhead;
    if (bytes > link->eager)
        time = greater(time + latency, known(step_at(c, peer, send->partner)->start)) + latency;
    if (send->end >= 0 || isinf(time))
        return;
    port *const out = port_of(c, rank, peer), *const in = port_of(c, peer, rank);
    const double lasts = 8 * (double)bytes / (double)link->bandwidth;
    time = greater(time, out->free_out);
    send->end = out->free_out = time + lasts;
    in->free_in = greater(time + latency, in->free_in) + lasts;
    out->bytes_out += bytes;
    in->bytes_in += bytes;
    step_facts *const facts = &c->actors[peer].facts[send->partner];
    *facts =
        (step_facts){in->free_in, larger(facts->depth, c->actors[rank].facts[number].depth + 1)};
    reconsider(c, rank);
    reconsider(c, peer);
}

static void enter_node_step(clock_state *c, int rank, size_t number)
{
    c->actors[rank].node_step = number;
    const housemates h = housemates_of(c->scenario, rank);
    for (int i = 0; i < h.count; i++)
        if (c->actors[housemate(h, i)].node_step == NO_STEP)
            return;
    const timed_step *const last = step_at(c, rank, number);
    const int other = housemate(h, (last->step.root + 1) % h.count); /* has just one block */
    const step *const plain = &step_at(c, other, c->actors[other].node_step)->step;
    const size_t bytes = larger(plain->to.bytes, plain->from.bytes);
    const double end =
        last->start + in_seconds(cost_within(plain->collective, (size_t)h.count, bytes, true).work);
    size_t depth = 0;
    for (int i = 0; i < h.count; i++) {
        const actor *const a = &c->actors[housemate(h, i)];
        depth = larger(depth, a->facts[a->node_step].depth);
    }
    for (int i = 0; i < h.count; i++) {
        actor *const a = &c->actors[housemate(h, i)];
        step_at(c, housemate(h, i), a->node_step)->end = end;
        a->facts[a->node_step].depth = depth;
        a->free = greater(a->free, end);
        a->node_step = NO_STEP;
        reconsider(c, housemate(h, i));
    }
}

static duration local_time(const step *s)
{
    const bool reduces = s->kind == STEP_COMBINE || s->kind == STEP_REDUCE;
    return s->to.bytes * (reduces ? REDUCE_PER_BYTE : s->kind == STEP_COPY ? COPY_PER_BYTE : 0);
}

static void act(clock_state *c, struct entry e)
{
    actor *const a = &c->actors[e.rank];
    timed_step *const t = step_at(c, e.rank, e.number);
    const step *const s = &t->step;
    const bool starts = t->start < 0;
    const duration overhead =
        s->peer == NOBODY ? STEP_TIME : link_to(c, e.rank, s->peer)->overhead * NANOSECOND;
    t->start = starts ? e.time : t->start;
    a->free = e.time;
    if (s->kind == STEP_NODE) {
        enter_node_step(c, e.rank, e.number);
    } else if (step_sends(s->kind)) {
        a->free += in_seconds(overhead);
        try_to_transmit(c, e.rank, e.number);
    } else if (starts && step_receives(s->kind)) {
        try_to_transmit(c, s->peer, t->partner);
    } else {
        t->end = a->free += in_seconds(overhead + local_time(s));
    }
    reconsider(c, e.rank);
}

static bool sum_up(const clock_state *c, error_text *why)
{
    timeline *const t = c->timeline;
    for (int rank = 0; rank < t->ranks; rank++) {
        for (size_t i = 0; i < t->of[rank].count; i++) {
            t->of[rank].end = greater(t->of[rank].end, known(step_at(c, rank, i)->end));
            t->depth = larger(t->depth, c->actors[rank].facts[i].depth);
        }
        t->end = greater(t->end, t->of[rank].end);
        const port *const link = &c->ports[c->scenario->placement ? rank : t->ranks + rank];
        t->busiest_link_bytes =
            larger(t->busiest_link_bytes, larger(link->bytes_in, link->bytes_out));
    }
    return !isinf(t->end) || set_error(why, "the plans do not end; see tutti verify");
}

static bool run(clock_state *c, error_text *why)
{
    const int ranks = c->timeline->ranks;
    for (int rank = 0; rank < ranks; rank++) {
        const size_t count = c->timeline->of[rank].count;
        c->actors[rank] = (actor){calloc(count + 1, sizeof(step_facts)), .node_step = NO_STEP};
        if (!c->actors[rank].facts)
            return set_error(why, "out of memory");
        for (size_t i = 0; i < count; i++)
            c->actors[rank].facts[i].arrival = -1;
        reconsider(c, rank);
    }
    while (!isinf(c->soonest[1].time))
        act(c, c->soonest[1]);
    return sum_up(c, why);
}

bool clock_run(const scenario *s, const method *how, const link_model *preference, timeline *result,
               error_text *why)
{
    const size_t n = (size_t)scenario_ranks(s);
    *result = (timeline){scenario_ranks(s), .of = calloc(n, sizeof *result->of)};
    clock_state c = {s,
                     link_between(s->placement, preference),
                     result,
                     calloc(n, sizeof *c.lists),
                     calloc(n, sizeof *c.actors),
                     calloc(2 * n, sizeof *c.ports),
                     calloc(2 * n, sizeof *c.soonest)};
    const bool has_room = result->of && c.lists && c.actors && c.ports && c.soonest;
    const bool ran = has_room ? timeline_fill(result, c.lists, s, how, why) && run(&c, why)
                              : set_error(why, "out of memory");
    for (size_t rank = 0; has_room && rank < n; rank++) {
        free(c.lists[rank].waits);
        free(c.actors[rank].facts);
    }
    free(c.lists);
    free(c.actors);
    free(c.ports);
    free(c.soonest);
    return ran;
}
