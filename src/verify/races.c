#include "verify/races.h"

#include <string.h>

static bool writes_what_it_reads(const step *writer, const step *reader)
{
    return spans_overlap(writer->to, reader->from) || spans_overlap(writer->to, reader->with);
}

static bool same_or_apart(span a, span b)
{
    return spans_equal(a, b) || !spans_overlap(a, b);
}

static void mark_waits(const plan *p, const step *s, bool *ended)
{
    for (size_t i = 0; i < s->waits; i++)
        if (plan_wait(p, s, i) >= p->first)
            ended[plan_wait(p, s, i) - p->first] = true;
}

bool step_is_free_of_races(const plan *p, size_t number, bool *marks, error_text *why)
{
    const step *s = plan_step(p, number);
    if (!same_or_apart(s->to, s->from) || !same_or_apart(s->to, s->with))
        return set_error(why, "its result overlaps part of an operand");
    memset(marks, 0, (number - p->first) * sizeof *marks);
    mark_waits(p, s, marks);
    bool first_on_channel = s->peer != NOBODY;
    for (size_t i = number; i-- > p->first;) {
        const step *earlier = plan_step(p, i);
        if (marks[i - p->first])
            mark_waits(p, earlier, marks);
        else if (spans_overlap(s->to, earlier->to) || writes_what_it_reads(s, earlier) ||
                 writes_what_it_reads(earlier, s))
            return set_error(why, "races with step %zu", i);
        if (first_on_channel && earlier->peer == s->peer &&
            step_sends(earlier->kind) == step_sends(s->kind)) {
            if (s->follows != i)
                return set_error(why, "may overtake step %zu", i);
            first_on_channel = false;
        }
    }
    return true;
}
