/* The circulant broadcast run backwards: where a rank would pass a segment on, it adds one in. */
#include "algorithms/parts.h"
#include "plan/shapes/broadcast_schedule.h"

/* A segment is under way for two phases. */
enum { PHASES_HELD = 3 };

typedef struct {
    const task *x;
    const broadcast_schedule *schedule;
    size_t segments, rounds, slot_count;
    span slots;
} reduction;

static span sum_of(const reduction *r, size_t i)
{
    const task *const x = r->x;
    if (x->rank == x->root)
        return segment(x->out, x->segment, i);
    return subspan(r->slots, i % r->slot_count * x->segment, segment(x->in, x->segment, i).bytes);
}

/* Where segment i stands before this round, which is numbered as in the broadcast. */
static span so_far(const reduction *r, size_t i, size_t round)
{
    const size_t end = smaller(r->rounds, round + 2 * (size_t)r->schedule->skips);
    while (i != NO_SEGMENT && ++round < end)
        if (broadcast_round_at(r->schedule, r->segments, round).sent == i)
            return sum_of(r, i);
    return segment(r->x->in, r->x->segment, i);
}

static void reduce_circulant(plan *p, const task *x)
{
    if (x->ranks == 1) {
        REDUCE_pipeline.build(p, x);
        return;
    }
    reduction r = {x, broadcast_schedule_of(x->ranks, behind(x->rank, x->root, x->ranks)),
                   .segments = segment_count(x->in, x->segment)};
    r.rounds = broadcast_rounds(r.schedule, r.segments);
    r.slot_count = smaller(r.segments, PHASES_HELD * (size_t)r.schedule->skips);
    if (x->rank != x->root)
        r.slots = plan_scratch(p, r.slot_count * segment(x->in, x->segment, 0).bytes);
    size_t i;
    if (!plan_rounds(p, r.rounds, &i))
        return;
    const size_t round = r.rounds - 1 - i;
    const broadcast_round b = broadcast_round_at(r.schedule, r.segments, round);
    plan_combine(p, ahead(x->root, b.target, x->ranks), sum_of(&r, b.sent),
                 so_far(&r, b.sent, round), OWN_FIRST);
    plan_contribute(p, ahead(x->root, b.source, x->ranks), so_far(&r, b.received, round));
}

ALGORITHM(REDUCE, circulant, reduce_circulant, circulant_pipeline_cost, 0, SEGMENT(32 * KiB),
          WHEN(commuting));
