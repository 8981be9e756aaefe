#include "select/preference.h"

#include <stdio.h>
#include <strings.h>

static const char *const names[PREFERENCE_METHOD] = {"", "auto", "host", "node"};

bool preference_parse(collective which, const char *text, preference *result, error_text *why)
{
    preference read = {.kind = PREFERENCE_AUTO};
    while (read.kind < PREFERENCE_METHOD && strcasecmp(text, names[read.kind]) != 0)
        read.kind++;
    if (read.kind == PREFERENCE_METHOD && !method_parse(which, text, &read.method, why))
        return append_error(why, " (or auto, node or host)");
    *result = read;
    return true;
}

method_text preference_format(const preference *w)
{
    if (w->kind == PREFERENCE_METHOD)
        return method_format(&w->method);
    method_text result;
    snprintf(result.text, sizeof result.text, "%s", names[w->kind]);
    return result;
}
