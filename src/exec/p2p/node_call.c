#include "exec/p2p/node_call.h"

static problem problem_of(const problem *whole, const step *s)
{
    problem x = {s->collective, whole->ranks, whole->rank, s->root, .unit = 1, .commutes = true};
    const placement *const where = whole->placement;
    if (where) {
        x.ranks = node_size(where, where->node_of[whole->rank]);
        x.rank = where->position_of[whole->rank] - where->first[where->node_of[whole->rank]];
    }
    x.bytes = larger(s->to.bytes, s->from.bytes);
    if (collective_reduces(s->collective)) {
        x.unit = whole->unit;
        x.commutes = whole->commutes;
        x.in_place = spans_equal(s->to, s->from);
    } else if (has_rank_blocks(s->collective) && x.rank == x.root) {
        x.bytes /= (size_t)x.ranks;
        x.in_place = !s->to.bytes || !s->from.bytes;
    }
    return x;
}

/* False if memory ran out. */
static bool open_span(workspace *w, span s, bool is_read, buffer *packed, char **copy)
{
    const buffer *const area = w->areas[s.area];
    if (!s.bytes || (packed->base = buffer_address(area, s.offset, s.bytes)))
        return true;
    packed->base = *copy = scratch_pool_borrow(&w->scratch_pool, s.bytes);
    if (*copy && is_read)
        buffer_read(area, s.offset, s.bytes, *copy);
    return *copy;
}

static void give_back(node_call *n, workspace *w, const step *s)
{
    if (n->in_copy)
        scratch_pool_return(&w->scratch_pool, n->in_copy, s->from.bytes);
    if (n->out_copy)
        scratch_pool_return(&w->scratch_pool, n->out_copy, s->to.bytes);
    n->in_copy = n->out_copy = NULL;
}

status node_call_begin(node_call *n, workspace *w, const problem *whole, const step *s)
{
    *n = (node_call){.call = {problem_of(whole, s),
                              .reducer = collective_reduces(s->collective) ? w->reducer : NULL,
                              .outer = whole}};
    const bool in_place = n->call.problem.in_place;
    buffer *const input = s->collective == BCAST ? &n->call.out : &n->call.in;
    if (open_span(w, s->to, in_place, &n->call.out, &n->out_copy) &&
        (spans_equal(s->to, s->from) || open_span(w, s->from, true, input, &n->in_copy)))
        return STATUS_DONE;
    give_back(n, w, s);
    return STATUS_NO_MEMORY;
}

void node_call_end(node_call *n, workspace *w, const step *s)
{
    if (n->out_copy)
        buffer_write(w->areas[s->to.area], s->to.offset, s->to.bytes, n->out_copy);
    give_back(n, w, s);
}
