#include "choose/wish.h"

#include <stdio.h>
#include <strings.h>

static const char *const names[WISH_METHOD] = {"", "auto", "host", "node"};

bool wish_parse(collective which, const char *text, wish *result, refusal *why)
{
    *result = (wish){.kind = WISH_AUTO};
    while (result->kind < WISH_METHOD && strcasecmp(text, names[result->kind]) != 0)
        result->kind++;
    return result->kind != WISH_METHOD || method_parse(which, text, &result->method, why) ||
           refuse_more(why, " (or auto, node or host)");
}

method_text wish_format(const wish *w)
{
    if (w->kind == WISH_METHOD)
        return method_format(&w->method);
    method_text result;
    snprintf(result.text, sizeof result.text, "%s", names[w->kind]);
    return result;
}
