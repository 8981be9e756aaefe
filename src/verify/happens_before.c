#include "verify/happens_before.h"

#include "base/array.h"

#include <stdlib.h>
#include <string.h>

static size_t words(const happens_before *h)
{
    return divide_up((size_t)h->ranks, 64);
}

static uint64_t *set_of(const happens_before *h, size_t number)
{
    return h->sets + number * words(h);
}

bool happens_before_extend(happens_before *h, const plan *p)
{
    return RESERVE(h->sets, h->room, (p->end + 1) * words(h));
}

void happens_before_pass(happens_before *to, size_t receive, const happens_before *from,
                         size_t send)
{
    for (size_t i = 0; i < words(to); i++)
        set_of(to, receive)[i] |= set_of(from, send)[i];
}

void happens_before_start(happens_before *h, const plan *p, size_t number)
{
    const step *s = plan_step(p, number);
    memset(set_of(h, number), 0, words(h) * sizeof *h->sets);
    set_of(h, number)[h->rank / 64] = (uint64_t)1 << h->rank % 64;
    for (size_t i = 0; i < s->waits; i++)
        happens_before_pass(h, number, h, plan_wait(p, s, i));
}

bool happens_before_knows(const happens_before *h, const plan *p, int rank)
{
    for (size_t number = p->end; number-- > 0;)
        if (set_of(h, number)[rank / 64] >> rank % 64 & 1)
            return true;
    return rank == h->rank;
}

void happens_before_free(happens_before *h)
{
    free(h->sets);
}
