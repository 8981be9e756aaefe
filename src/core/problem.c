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

size_t problem_longest_block(const problem *x)
{
    const size_t *const starts = x->in_starts ? x->in_starts : x->out_starts;
    size_t longest = starts ? 0 : traits_of(x->collective)->uneven ? x->own_bytes : x->bytes;
    for (int rank = 0; starts && rank < x->ranks; rank++)
        longest = larger(longest, starts[rank + 1] - starts[rank]);
    return longest;
}
