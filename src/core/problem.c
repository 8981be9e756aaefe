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

static size_t longest_among(const size_t *starts, int count, size_t longest)
{
    for (int i = 0; starts && i < count; i++)
        longest = larger(longest, starts[i + 1] - starts[i]);
    return longest;
}

static size_t longest_by_edge(const problem *x)
{
    const neighborhood *const n = x->neighborhood;
    const size_t sent = longest_among(x->in_starts, n->destinations.degree, x->own_bytes);
    return longest_among(x->out_starts, n->sources.degree, larger(sent, x->remote_bytes));
}

size_t problem_longest_block(const problem *x)
{
    if (x->neighborhood && is_neighborhood(x->collective))
        return longest_by_edge(x);
    const size_t *const starts = x->in_starts ? x->in_starts : x->out_starts;
    if (starts)
        return longest_among(starts, x->ranks, 0);
    return traits_of(x->collective)->uneven ? x->own_bytes : x->bytes;
}
