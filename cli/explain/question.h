/* The call that `tutti explain` is asked about. */
#pragma once

#include "options.h"
#include "select/preference.h"

typedef struct {
    collective collective;
    form form;
    int ranks, nodes, root;
    size_t bytes;
    bool round_robin, in_place, ordered;
    const char *algorithm, *svg; /* or NULL */
    preference forced;           /* PREFERENCE_NONE without an algorithm */
} question;

extern const option_table explain_options;

options_outcome take_question(int argc, char **argv, question *q, error_text *why);
