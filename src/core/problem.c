#include "core/problem.h"

#include <strings.h>

collective collective_named(const char *name)
{
    collective which = 0;
    while (which < COLLECTIVES && strcasecmp(name, collective_name(which)) != 0)
        which++;
    return which;
}

const char *form_name(form shape)
{
    static const char *const words[FORMS] = {"blocking", "nonblocking", "persistent"};
    return words[shape];
}
