#include "verify/node_steps.h"

housemates housemates_of(const scenario *s, int rank)
{
    const placement *const where = s->placement;
    if (!where)
        return (housemates){0, s->ranks, NULL};
    const int node = where->node_of[rank];
    return (housemates){node, node_size(where, node), where->members + where->first[node]};
}

/* Block i of `count`, and the span that is copied to or from it. */
static bool move_block(world *w, location all, int i, int count, location one, bool inward,
                       size_t number, error_text *why)
{
    const size_t each = all.span.bytes / (size_t)count;
    if (all.span.bytes % (size_t)count)
        return set_error(why, "%s is not %d equal blocks", format_span(all.span).text, count);
    if (one.rank == all.rank && !one.span.bytes)
        return true;
    all.span = subspan(all.span, (size_t)i * each, each);
    return world_copy(w, inward ? all : one, inward ? one : all, number, why);
}

/* Outwards from the root, which keeps rank order even in place. */
static bool reduce(world *w, housemates h, const step *steps, int root, size_t number,
                   error_text *why)
{
    const int top = housemate(h, root);
    const location sum = {top, steps[top].to};
    bool right = world_copy(w, sum, (location){top, steps[top].from}, number, why);
    for (int i = 1; right && i < h.count; i++) {
        const int rank = housemate(h, i <= root ? root - i : i);
        const location theirs = {rank, steps[rank].from};
        right =
            world_reduce(w, sum, rank < top ? theirs : sum, rank < top ? sum : theirs, number, why);
    }
    return right;
}

static bool serve(world *w, housemates h, const step *steps, int i, size_t number, error_text *why)
{
    const int rank = housemate(h, i), top = housemate(h, steps[rank].root);
    const location to = {rank, steps[rank].to}, from = {rank, steps[rank].from};
    const location root_to = {top, steps[top].to}, root_from = {top, steps[top].from};
    switch (steps[rank].collective) {
    case BARRIER:
        return true;
    case BCAST:
        return rank == top || world_copy(w, to, root_from, number, why);
    case REDUCE:
        return rank != top || reduce(w, h, steps, i, number, why);
    case GATHER:
        return move_block(w, root_to, i, h.count, from, true, number, why);
    case SCATTER:
        return move_block(w, root_from, i, h.count, to, false, number, why);
    default:
        return set_error(why, "a node step cannot be a %s",
                         collective_name(steps[rank].collective));
    }
}

bool world_node_step(world *w, housemates h, const step *steps, size_t step_number, error_text *why)
{
    const step *const first = &steps[housemate(h, 0)];
    if (!w->scenario.shares_memory)
        return set_error(why, "the ranks do not share memory");
    if (first->root < 0 || first->root >= h.count)
        return set_error(why, "the node has no rank %d to be the root", first->root);
    for (int i = 0; i < h.count; i++) {
        const step *const s = &steps[housemate(h, i)];
        if (s->collective != first->collective || s->root != first->root)
            return set_error(why, "rank %d is in another collective, or has another root",
                             housemate(h, i));
    }
    for (int i = 0; i < h.count; i++)
        if (!serve(w, h, steps, i, step_number, why))
            return false;
    return true;
}
