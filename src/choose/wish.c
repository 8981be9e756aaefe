#include "choose/wish.h"

#include <stdio.h>
#include <strings.h>

static const char *const names[WISH_METHOD] = {"", "auto", "host", "node"};

bool wish_parse(collective which, const char *text, wish *result, refusal *why)
{
    wish read = {.kind = WISH_AUTO};
    while (read.kind < WISH_METHOD && strcasecmp(text, names[read.kind]) != 0)
        read.kind++;
    if (read.kind == WISH_METHOD && !method_parse(which, text, &read.method, why))
        return refuse_more(why, " (or auto, node or host)");
    *result = read;
    return true;
}

method_text wish_format(const wish *w)
{
    if (w->kind == WISH_METHOD)
        return method_format(&w->method);
    method_text result;
    snprintf(result.text, sizeof result.text, "%s", names[w->kind]);
    return result;
}
