#include "algorithms/p2p/butterfly/groups.h"

enum { LARGEST_PRIME = 31 };

size_t group_size(size_t rest, size_t radix)
{
    size_t size = smaller(radix, rest);
    while (rest % size)
        size--;
    if (size == 1)
        for (size = radix + 1; rest % size;)
            size++;
    return size;
}

level level_at(const task *x, int distance, span held)
{
    const int size = (int)group_size((size_t)(x->ranks / distance), (size_t)x->radix);
    return (level){distance, size, x->rank / distance % size, split_evenly(held, size, x->unit)};
}

static bool is_collector(const level *l, int rank, collectors who)
{
    return who == ALL || (rank < l->distance) == (who == HEADS);
}

void collect_shares(plan *p, const task *x, const level *l, collectors who)
{
    for (int i = 1; i < l->size; i++) {
        const int source = behind(l->digit, i, l->size), target = ahead(l->digit, i, l->size);
        if (is_collector(l, x->rank, who))
            plan_recv(p, member(x, l, source), block(&l->shares, source));
        if (is_collector(l, member(x, l, target), who))
            plan_send(p, member(x, l, target), block(&l->shares, l->digit));
    }
}

/* If few ranks have a share, what is left is a tree. */
static bool is_tree(const setting *s)
{
    return s->bytes < s->ranks * SHORTEST_SHARE;
}

static bool fits_node(const setting *s, size_t group)
{
    return !s->cycle && s->is_regular && s->crowd % group == 0;
}

typedef enum { ALL_SWAP, HEADS_GATHER, ONE_GATHERS } movement;

/* The heads are the first so many ranks. They only receive, and only they load their links. */
static estimate gathering(const setting *s, size_t heads, size_t size, size_t share, movement how)
{
    setting alone = *s;
    alone.crowd = 1;
    const size_t far =
        fits_node(s, heads * size) ? 0 : larger(far_peers(s, heads, size - 1), !s->cycle);
    size_t neighbours = 1;
    if (how == HEADS_GATHER) {
        alone.link.overhead = s->link.overhead * size / (2 * (size - 1));
        neighbours = s->cycle ? divide_up(heads, s->cycle) : smaller(heads, s->crowd);
    }
    estimate e = swap_in_groups(&alone, heads * size, size - 1, share, far * neighbours);
    e.effort = effort_of(s, far * heads, share);
    return e;
}

static estimate swapping(const setting *s, size_t distance, size_t size, size_t share)
{
    const size_t reach = distance * size;
    estimate e = swap_in_groups(s, reach, size - 1, share,
                                fits_node(s, reach) ? 0 : leaving(s, distance, size - 1));
    e.work += out_of_switches(s, reach, (size - 1) * share);
    return e;
}

static estimate levels_cost(const setting *s, movement how)
{
    const size_t whole = s->bytes * s->ranks + s->odd;
    estimate e = {0};
    for (size_t distance = 1, size; distance < s->ranks; distance *= size) {
        size = group_size(s->ranks / distance, s->radix);
        const size_t share = whole / distance / size;
        e = then(e, how == ALL_SWAP ? swapping(s, distance, size, share)
                                    : gathering(s, distance, size, share, how));
    }
    e.scratch = s->summing ? whole : 0;
    return e;
}

estimate butterfly_swaps_cost(const setting *s)
{
    return levels_cost(s, ALL_SWAP);
}

static estimate gathers_cost(const setting *s)
{
    return levels_cost(s, HEADS_GATHER);
}

estimate butterfly_allreduce_cost(const setting *s)
{
    return is_tree(s) ? repeated(2, levels_cost(s, ONE_GATHERS))
                      : in_two_phases(s, butterfly_swaps_cost, butterfly_swaps_cost, 0);
}

estimate butterfly_rooted_cost(const setting *s)
{
    return is_tree(s) ? levels_cost(s, ONE_GATHERS)
                      : in_two_phases(s, butterfly_swaps_cost, gathers_cost, 0);
}

static bool has_small_factors(const problem *x)
{
    int rest = x->ranks;
    for (int factor = 2; factor <= LARGEST_PRIME; factor++)
        while (rest % factor == 0)
            rest /= factor;
    return rest == 1;
}

const condition when_smooth = {"the ranks have no prime factor above 31", has_small_factors};
