/* The skips of a circulant graph (Träff, "Optimal, non-pipelined reduce-scatter and allreduce
 * algorithms"): the rank count, divided again and again by the radix, rounding up. */
#pragma once

typedef struct {
    int levels;
    int skip[32]; /* from skip[0], the rank count, down to skip[levels], which is 1 */
} circulant;

static inline circulant circulant_of(int ranks, int radix)
{
    circulant c = {0, {ranks}};
    for (; c.skip[c.levels] > 1; c.levels++)
        c.skip[c.levels + 1] = (c.skip[c.levels] - 1) / radix + 1;
    return c;
}

/* At a level, a rank has a peer each way at 1, 2 ... times skip[level + 1]. */
static inline int circulant_peers(const circulant *c, int level)
{
    return (c->skip[level] - 1) / c->skip[level + 1];
}

typedef struct {
    int distance;
    int blocks; /* how many travel over it */
} chord;

/* For 1 <= peer <= circulant_peers. */
static inline chord circulant_chord(const circulant *c, int level, int peer)
{
    const int skip = c->skip[level + 1], rest = c->skip[level] - peer * skip;
    return (chord){peer * skip, rest < skip ? rest : skip};
}
