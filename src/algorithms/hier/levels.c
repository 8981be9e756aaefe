#include "algorithms/hier/levels.h"

levels levels_of(const task *x)
{
    const placement *const where = x->placement;
    if (!where)
        return (levels){x,
                        .nodes = 1,
                        .size = x->ranks,
                        .widest = x->ranks,
                        .index = x->rank,
                        .leader = x->root,
                        .in_order = true};
    /* Ranks that are not adjacent cannot be combined early unless the operation commutes. */
    if (!x->commutes && !where->in_order)
        return (levels){x,         .nodes = x->ranks, .node = x->rank, .root_node = x->root,
                        .size = 1, .widest = 1,       .in_order = true};
    const int node = where->node_of[x->rank], root_node = where->node_of[x->root];
    return (levels){x,
                    where,
                    where->nodes,
                    node,
                    root_node,
                    node_size(where, node),
                    where->widest,
                    .index = where->position_of[x->rank] - where->first[node],
                    .leader =
                        node == root_node ? where->position_of[x->root] - where->first[node] : 0,
                    .in_order = where->in_order};
}

task task_between(const levels *l)
{
    return (task){.ranks = l->nodes,
                  .rank = l->node,
                  .root = l->root_node,
                  .unit = l->x->unit,
                  .commutes = l->x->commutes,
                  .segment = l->x->segment,
                  .radix = l->x->radix,
                  .fanout = l->x->fanout};
}

void claim_sets(plan *p, levels *l, size_t slices, size_t bytes)
{
    l->set_bytes = round_up(bytes, CACHE_LINE);
    l->sets = plan_scratch(p, smaller(slices, SETS) * l->set_bytes);
}

static void lift(plan *p, const levels *l, const stages *s, size_t slice)
{
    if (s->lift)
        s->lift(p, l, slice);
}

void enter_leaders(plan *p, const levels *l, group *g)
{
    *g = (group){.ranks = l->nodes};
    if (l->where && l->leaders)
        *g = (group){l->where->members + l->leader, .places = l->where->first, .replaced = NOBODY};
    else if (l->where)
        *g = (group){l->where->members, .places = l->where->first, .replaced = l->root_node,
                     .stand_in = l->x->root};
    plan_enter(p, g);
}

static void pass_and_lower(plan *p, const levels *l, const stages *s, size_t slice)
{
    group leaders;
    enter_leaders(p, l, &leaders);
    if (leads(l))
        s->between(p, l, slice);
    plan_leave(p);
    if (s->lower)
        s->lower(p, l, slice);
}

/* Each slice is lifted a turn early, so that the link has work while the node has. All ranks take
 * the parts in one order, so the whole is free of deadlock because each part is. */
void run_stages(plan *p, const levels *l, size_t slices, const stages *s)
{
    if (!slices)
        return;
    plan first = plan_for_counting();
    lift(slices > 1 ? &first : p, l, s, 0);
    pass_and_lower(slices > 1 ? &first : p, l, s, 0);
    const span room = plan_scratch(p, smaller(slices, SETS) * first.scratch_bytes);
    repetition r;
    if (!plan_repeat(p, slices + 1, first.rounds, &r))
        return;
    const size_t claimed = p->scratch_bytes;
    if (r.turn < slices)
        lift(p, l, s, r.turn);
    if (r.turn > 0) {
        p->scratch_bytes = room.offset + (r.turn - 1) % SETS * first.scratch_bytes;
        pass_and_lower(p, l, s, r.turn - 1);
        p->scratch_bytes = claimed;
    }
    plan_end_repeat(p, &r);
}

estimate in_two_levels(const setting *s, size_t slices, size_t bytes, estimate inside)
{
    setting leaders = *s;
    leaders.ranks = s->nodes;
    leaders.bytes = bytes;
    leaders.excess /= slices;
    if (s->widest > 1) {
        leaders.crowd = 1;
        leaders.cycle = 0;
    }
    estimate e = s->nodes > 1 ? s->between(&leaders) : (estimate){0};
    const duration each = overlapped(pace(e), inside.work) +
                          (s->widest > 1 ? 4 * STEP_TIME + s->link.overhead / 4 : STEP_TIME);
    e.lead += inside.lead + STEP_TIME;
    e.work += inside.work + (slices - 1) * each;
    e.effort *= slices;
    e.scratch = smaller(slices, SETS) * (inside.scratch + e.scratch);
    e.peers = larger(e.peers, s->widest);
    return e;
}
