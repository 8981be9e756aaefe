/* How the user wants a collective to run. Settings, rules and info keys all spell it this way. */
#pragma once

#include "algorithms/catalogue.h"

/* WISH_NONE leaves the choice to the next source; WISH_AUTO insists on Tutti's own. */
typedef enum { WISH_NONE, WISH_AUTO, WISH_HOST, WISH_NODE, WISH_METHOD } wish_kind;

typedef struct {
    wish_kind kind;
    method method;
} wish;

/* Reads auto, host, node or a method, in any letter case. A refusal leaves *result as it was. */
bool wish_parse(collective which, const char *text, wish *result, refusal *why);
method_text wish_format(const wish *w);
