/* How the user wants a collective to run. Settings, rules and info keys all spell it this way. */
#pragma once

#include "algorithms/catalogue.h"

/* PREFERENCE_NONE leaves the choice to the next source; PREFERENCE_AUTO insists on Tutti's own. */
typedef enum {
    PREFERENCE_NONE,
    PREFERENCE_AUTO,
    PREFERENCE_HOST,
    PREFERENCE_NODE,
    PREFERENCE_METHOD
} preference_kind;

typedef struct {
    preference_kind kind;
    method method;
} preference;

/* Reads auto, host, node or a method, in any letter case. An error leaves *result as it was. */
bool preference_parse(collective which, const char *text, preference *result, error_text *why);
method_text preference_format(const preference *w);
