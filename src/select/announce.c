#include "select/announce.h"

#include "select/defaults.h"

#include <string.h>

bool can_announce(collective which)
{
    return collective_has_root(which) && !collective_reduces(which) && !traits_of(which)->uneven;
}

static problem note_problem(const problem *x)
{
    problem note = *x;
    note.bytes = NOTE_BYTES;
    return note;
}

/* Whether each rank's messages are the same at every size, but for a factor in their lengths. */
static bool scales(const method *how)
{
    static const char *const names[] = {"linear",       "binomial",    "knomial",      "binary",
                                        "node_knomial", "node_linear", "node_binomial"};
    for (size_t i = 0; i < LENGTH(names); i++)
        if (!strcmp(how->algorithm->name, names[i]))
            return !how->value[PARAMETER_SEGMENT] && !how->value[PARAMETER_SLICE];
    return false;
}

method envelope_method(const problem *x, const link_model *preference)
{
    const problem note = note_problem(x);
    const method best = default_method(&note, preference);
    return scales(&best) ? best : method_of(algorithm_named(x->collective, "binomial"));
}

/* A note travels just ahead of the data, so it costs about half of its own time. */
method announced_method(const problem *x, const link_model *preference)
{
    const method best = default_method(x, preference), envelope = envelope_method(x, preference);
    if (x->bytes > MOST_ENCLOSED_BYTES || methods_equal(&best, &envelope))
        return best;
    const problem note = note_problem(x);
    const bool gains = predict(x, &best, preference) + predict(&note, &envelope, preference) / 2 <
                       predict(x, &envelope, preference);
    return gains ? best : envelope;
}
