#include "simulate/hearsay.h"

#include <stdlib.h>
#include <string.h>

static size_t words(const hearsay *h)
{
    return divide_up((size_t)h->ranks, 64);
}

static uint64_t *set_of(const hearsay *h, size_t number)
{
    return h->sets + number * words(h);
}

bool hearsay_extend(hearsay *h, const plan *p)
{
    uint64_t *grown = realloc(h->sets, (p->end + 1) * words(h) * sizeof *grown);
    if (grown)
        h->sets = grown;
    return grown;
}

void hearsay_pass(hearsay *to, size_t receive, const hearsay *from, size_t send)
{
    for (size_t i = 0; i < words(to); i++)
        set_of(to, receive)[i] |= set_of(from, send)[i];
}

void hearsay_start(hearsay *h, const plan *p, size_t number)
{
    const step *s = plan_step(p, number);
    memset(set_of(h, number), 0, words(h) * sizeof *h->sets);
    set_of(h, number)[h->rank / 64] = (uint64_t)1 << h->rank % 64;
    for (size_t i = 0; i < s->waits; i++)
        hearsay_pass(h, number, h, plan_wait(p, s, i));
}

bool hearsay_knows(const hearsay *h, const plan *p, int rank)
{
    for (size_t number = p->end; number-- > 0;)
        if (set_of(h, number)[rank / 64] >> rank % 64 & 1)
            return true;
    return rank == h->rank;
}

void hearsay_free(hearsay *h)
{
    free(h->sets);
}
