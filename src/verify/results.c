/* What each collective must leave in each rank's output. */
#include "verify/world.h"

/* A span that must hold the inputs of some ranks, from byte `origin` of them on. */
typedef struct {
    location at;
    rank_range sources;
    size_t origin;
} promise;

static bool is_as_promised(world *w, const promise *p, stretch s, error_text *why)
{
    const scenario *c = &w->scenario;
    const size_t origin = p->origin + (s.offset - p->at.span.offset);
    if (!term_is_sum(&w->terms, s.value, p->sources.first, p->sources.first + p->sources.count,
                     !c->commutes, why))
        return false;
    if (s.origin != origin)
        return set_error(why, "comes from byte %zu of the input, not %zu", s.origin, origin);
    if (c->collective != ALLREDUCE)
        return true;
    const int leader = p->at.rank - w->ranks[p->at.rank].role.problem.rank;
    const stretch theirs = memory_read(&w->ranks[leader].memory[AREA_OUT], s.offset, s.bytes);
    return (theirs.value == s.value && theirs.bytes == s.bytes) ||
           set_error(why, "is combined in another order than at rank %d, so the bits differ",
                     leader);
}

static bool is_kept(world *w, promise p, error_text *why)
{
    const span all = p.at.span;
    stretch s;
    for (size_t done = 0; done < all.bytes; done += s.bytes) {
        s = memory_read(&w->ranks[p.at.rank].memory[all.area], all.offset + done, all.bytes - done);
        const span here = {all.area, s.offset, s.bytes};
        if (s.value == NO_TERM)
            return set_error(why, "rank %d: no step writes %s", p.at.rank, format_span(here).text);
        error_text fault;
        if (!is_as_promised(w, &p, s, &fault))
            return set_error(why, "rank %d, step %u: the result in %s %s", p.at.rank, s.step,
                             format_span(here).text, fault.text);
    }
    return true;
}

/* Where in one rank's input the block for another begins. */
static size_t origin_of(const world *w, int from, int to)
{
    const problem *sender = &w->ranks[from].role.problem;
    const int index = w->ranks[to].role.problem.rank;
    return sender->in_starts ? sender->in_starts[index] : (size_t)index * sender->bytes;
}

static bool has_all_blocks(world *w, int rank, bool personal, error_text *why)
{
    const rank_range others = scenario_others(&w->scenario, rank);
    span place = {AREA_OUT, 0, 0};
    for (int from = others.first; from < others.first + others.count; from++) {
        place.offset += place.bytes;
        place.bytes = scenario_block(&w->scenario, from, rank);
        const size_t origin = personal ? origin_of(w, from, rank) : 0;
        if (!is_kept(w, (promise){{rank, place}, {from, 1}, origin}, why))
            return false;
    }
    return true;
}

static bool has_result(world *w, int rank, error_text *why)
{
    const scenario *s = &w->scenario;
    const location output = {rank, w->ranks[rank].role.output};
    const coll_traits *const c = traits_of(s->collective);
    if (!output.span.bytes)
        return true;
    if (c->collects)
        return has_all_blocks(w, rank, c->personal, why);
    const bool from_root = c->direction == ROOT_TO_ALL;
    rank_range sources = from_root ? (rank_range){s->root, 1} : scenario_others(s, rank);
    if (is_prefix_sum(s->collective))
        sources.count = rank + (c->direction == UP_TO_SELF);
    const size_t origin = c->personal ? origin_of(w, from_root ? s->root : rank, rank) : 0;
    return !sources.count || is_kept(w, (promise){output, sources, origin}, why);
}

bool world_check_results(world *w, error_text *why)
{
    for (int rank = 0; rank < scenario_ranks(&w->scenario); rank++)
        if (!has_result(w, rank, why))
            return false;
    return true;
}
