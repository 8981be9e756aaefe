#include "verify/world.h"

#include "base/array.h"
#include "plan/plan.h"

#include <stdio.h>
#include <stdlib.h>

span_text format_span(span s)
{
    static const char *const names[AREAS] = {"in", "out", "scratch"};
    span_text result;
    snprintf(result.text, sizeof result.text, "%s[%zu..%zu)", names[s.area], s.offset,
             s.offset + s.bytes);
    return result;
}

static bool join(world *w, int rank)
{
    participant *me = &w->ranks[rank];
    if (!scenario_role(&w->scenario, rank, &me->role))
        return false;
    const span input = me->role.input, output = me->role.output;
    me->bytes[input.area] = input.offset + input.bytes;
    me->bytes[output.area] = larger(me->bytes[output.area], output.offset + output.bytes);
    return !input.bytes || memory_write(&me->memory[input.area],
                                        (stretch){input.offset, input.bytes, 0, input_of(rank), 0});
}

world *world_new(const scenario *s)
{
    world *w = calloc(1, sizeof *w);
    if (!w)
        return NULL;
    w->scenario = *s;
    w->terms.ranks = scenario_ranks(s);
    w->ranks = calloc((size_t)scenario_ranks(s), sizeof *w->ranks);
    for (int rank = 0; rank < scenario_ranks(s); rank++)
        if (!w->ranks || !join(w, rank)) {
            world_free(w);
            return NULL;
        }
    return w;
}

void world_free(world *w)
{
    if (!w)
        return;
    for (int rank = 0; w->ranks && rank < scenario_ranks(&w->scenario); rank++) {
        role_free(&w->ranks[rank].role);
        for (area a = 0; a < AREAS; a++)
            memory_free(&w->ranks[rank].memory[a]);
    }
    terms_free(&w->terms);
    free(w->staged);
    free(w->ranks);
    free(w);
}

static bool fits(const world *w, location at, size_t bytes, error_text *why)
{
    const size_t size = w->ranks[at.rank].bytes[at.span.area];
    if (at.span.offset > size || at.span.bytes > size - at.span.offset)
        return set_error(why, "%s of rank %d is out of bounds: the buffer has %zu bytes",
                         format_span(at.span).text, at.rank, size);
    if (at.span.bytes != bytes)
        return set_error(why, "sizes differ: %s of rank %d has %zu bytes, not %zu",
                         format_span(at.span).text, at.rank, at.span.bytes, bytes);
    return true;
}

static bool may_write(const world *w, location at, error_text *why)
{
    const scenario *s = &w->scenario;
    const bool lent =
        (s->collective == BCAST && at.rank == s->root) || (s->collective == EXSCAN && at.rank == 0);
    if (at.span.area == AREA_IN || (at.span.area == AREA_OUT && lent))
        return set_error(why, "%s of rank %d is read-only", format_span(at.span).text, at.rank);
    return fits(w, at, at.span.bytes, why);
}

static bool read_at(const world *w, location at, size_t skipped, stretch *s, error_text *why)
{
    *s = memory_read(&w->ranks[at.rank].memory[at.span.area], at.span.offset + skipped,
                     at.span.bytes - skipped);
    if (s->value != NO_TERM)
        return true;
    return set_error(why, "reads %s of rank %d, which nothing has written",
                     format_span((span){at.span.area, s->offset, s->bytes}).text, at.rank);
}

static bool stage(world *w, stretch s, error_text *why)
{
    if (!RESERVE(w->staged, w->staged_room, w->staged_count + 1))
        return set_error(why, "out of memory");
    w->staged[w->staged_count++] = s;
    return true;
}

static bool commit(world *w, location to, size_t step_number, error_text *why)
{
    size_t offset = to.span.offset;
    for (size_t i = 0; i < w->staged_count; offset += w->staged[i++].bytes) {
        w->staged[i].offset = offset;
        w->staged[i].step = (uint32_t)step_number;
        if (!memory_write(&w->ranks[to.rank].memory[to.span.area], w->staged[i]))
            return set_error(why, "out of memory");
    }
    return true;
}

bool world_copy(world *w, location to, location from, size_t step_number, error_text *why)
{
    if (!may_write(w, to, why) || !fits(w, from, to.span.bytes, why))
        return false;
    w->staged_count = 0;
    stretch s;
    for (size_t done = 0; done < to.span.bytes; done += s.bytes)
        if (!read_at(w, from, done, &s, why) || !stage(w, s, why))
            return false;
    return commit(w, to, step_number, why);
}

bool world_enclose(world *w, location cell, location from, size_t step_number, error_text *why)
{
    const stretch filler = {0, cell.span.bytes, SIZE_MAX / 2, input_of(cell.rank), 0};
    const location inside = {cell.rank, subspan(cell.span, LABEL_BYTES, from.span.bytes)};
    w->staged_count = 0;
    return may_write(w, cell, why) && stage(w, filler, why) && commit(w, cell, step_number, why) &&
           (!fits_cell(from.span.bytes, cell.span) ||
            world_copy(w, inside, from, step_number, why));
}

bool world_reduce(world *w, location to, location left, location right, size_t step_number,
                  error_text *why)
{
    if (!may_write(w, to, why) || !fits(w, left, to.span.bytes, why) ||
        !fits(w, right, to.span.bytes, why))
        return false;
    w->staged_count = 0;
    const size_t unit = w->scenario.unit;
    stretch a, b;
    for (size_t done = 0; done < to.span.bytes; done += a.bytes) {
        if (!read_at(w, left, done, &a, why) || !read_at(w, right, done, &b, why))
            return false;
        if (a.origin != b.origin)
            return set_error(why, "combines byte %zu of the vector with byte %zu", a.origin,
                             b.origin);
        a.bytes = smaller(a.bytes, b.bytes);
        if (a.origin % unit || a.bytes % unit)
            return set_error(why, "cuts an element of %zu bytes", unit);
        a.value = term_combine(&w->terms, a.value, b.value);
        if (a.value == NO_TERM)
            return set_error(why, "out of memory");
        if (!stage(w, a, why))
            return false;
    }
    return commit(w, to, step_number, why);
}
