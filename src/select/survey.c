#include "select/survey.h"

#include "select/defaults.h"

enum { SHORTEST_PAUSE = 16, LONGEST_PAUSE = 1 << 16, PAUSE_FOR_EQUAL_TIME = 32 };
enum { SMALLEST_CELL = 8 };

static outline outline_for(const problem *x, const link_model *preference, traffic t)
{
    outline o = outline_of(x, preference);
    o.bytes = t.bytes;
    o.partners = (int)size_class(larger(divide_up(t.blocks, (size_t)x->ranks), 1));
    o.partners = o.partners < x->ranks - (x->placement ? o.widest : 1) ? o.partners : 0;
    return o;
}

/* If cells do not even gain on a full exchange of the shortest blocks, this goes directly too. */
static outline probe_outline(const problem *x, const link_model *preference)
{
    return outline_for(x, preference,
                       (traffic){(size_t)x->ranks * (size_t)x->ranks, SMALLEST_CELL});
}

method survey_choose(survey *s, const problem *x, const link_model *preference)
{
    if (!s->latest.blocks && s->direct++ <= s->pause)
        return default_method(x, preference);
    const outline o =
        s->latest.blocks ? outline_for(x, preference, s->latest) : probe_outline(x, preference);
    const method best = best_method(x, &o);
    if (best.algorithm->carrier)
        return best;
    *s = (survey){.pause = LONGEST_PAUSE};
    return default_method(x, preference);
}

void survey_note(survey *s, const problem *x, const link_model *preference, traffic seen)
{
    const outline o = outline_for(x, preference, seen);
    const method best = best_method(x, &o);
    if (best.algorithm->carrier && seen.blocks) {
        *s = (survey){.latest = seen};
        return;
    }
    const outline probe = probe_outline(x, preference);
    const method prober = best_method(x, &probe);
    const duration pause =
        PAUSE_FOR_EQUAL_TIME * predict_for(&probe, &prober) / (predict_for(&o, &best) + 1);
    *s = (survey){.pause = (unsigned)longer(SHORTEST_PAUSE, shorter(pause, LONGEST_PAUSE))};
}
