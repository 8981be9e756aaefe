/* Rabenseifner's reduce and allreduce with a radix. At each level, a group of up to so many ranks
 * shares out what it holds of the vector. The nearest ranks come first, so most of the data stays
 * within a node or a switch, and the order is that of the ranks. */
#include "algorithms/parts.h"

enum { LARGEST_PRIME = 31 };

/* The size of the next level's groups, where so many groups are left to join. */
static size_t group_size(size_t rest, size_t radix)
{
    size_t size = smaller(radix, rest);
    while (rest % size)
        size--;
    if (size == 1)
        for (size = radix + 1; rest % size;)
            size++;
    return size;
}

/* This rank's group at one level. Its members lie `distance` apart. */
typedef struct {
    int distance, size, digit;
    blocks shares; /* of the sum */
} level;

static level level_at(const task *x, int distance, span held)
{
    const int size = (int)group_size((size_t)(x->ranks / distance), (size_t)x->radix);
    return (level){distance, size, x->rank / distance % size, split_evenly(held, size, x->unit)};
}

static int member(const task *x, const level *l, int digit)
{
    return x->rank + (digit - l->digit) * l->distance;
}

static void share_out(plan *p, const task *x, const level *l, span held)
{
    const blocks mine = blocks_in(held, l->shares);
    const span sum = block(&l->shares, l->digit);
    for (int i = 1; i < l->size; i++) {
        const bool is_lower = i <= l->digit;
        plan_combine(p, member(x, l, is_lower ? l->digit - i : i), sum,
                     i == 1 ? block(&mine, l->digit) : sum, is_lower ? INCOMING_FIRST : OWN_FIRST);
    }
    for (int i = 1; i < l->size; i++) {
        const int other = ahead(l->digit, i, l->size);
        plan_contribute(p, member(x, l, other), block(&mine, other));
    }
}

static void collect(plan *p, const task *x, const level *l, bool to_all)
{
    const bool is_in_first_group = x->rank < l->distance * l->size;
    for (int i = 1; i < l->size && (to_all || is_in_first_group); i++) {
        const int source = behind(l->digit, i, l->size), target = ahead(l->digit, i, l->size);
        if (to_all || !l->digit)
            plan_recv(p, member(x, l, source), block(&l->shares, source));
        if (to_all || !target)
            plan_send(p, member(x, l, target), block(&l->shares, l->digit));
    }
}

static void sum_from(plan *p, const task *x, int distance, span held, span sum, bool to_all)
{
    if (distance == x->ranks) {
        if (plan_round(p))
            plan_copy(p, sum, held);
        return;
    }
    const level l = level_at(x, distance, sum);
    const span share = block(&l.shares, l.digit);
    if (plan_round(p))
        share_out(p, x, &l, held);
    sum_from(p, x, distance * l.size, share, share, to_all);
    if (plan_round(p))
        collect(p, x, &l, to_all);
}

static void allreduce_butterfly(plan *p, const task *x)
{
    sum_from(p, x, 1, x->in, x->out, true);
}

static void reduce_butterfly(plan *p, const task *x)
{
    group turned;
    const task part = enter_from_root(p, x, &turned);
    sum_from(p, &part, 1, x->in, part.rank ? plan_scratch(p, x->in.bytes) : x->out, false);
    plan_leave(p);
}

static estimate levels_cost(const setting *s, bool gathers)
{
    const size_t whole = s->bytes * s->ranks + s->odd;
    setting alone = *s; /* a rank that gathers has its link to itself */
    alone.crowd = 1;
    estimate e = {0};
    for (size_t distance = 1, size; distance < s->ranks; distance *= size) {
        size = group_size(s->ranks / distance, s->radix);
        const size_t share = whole / distance / size;
        const bool stays = !s->cycle && s->is_regular && s->crowd % (distance * size) == 0;
        const size_t out = stays ? 0 : leaving(s, distance, size - 1);
        e = then(
            e, swap(gathers ? &alone : s, size - 1, share, gathers ? smaller(out, size - 1) : out));
        e.work += gathers ? 0 : between_switches(s, (size - 1) * share, distance * (size - 1) / 2);
    }
    e.scratch = s->summing ? whole : 0;
    return e;
}

static estimate swaps_cost(const setting *s)
{
    return levels_cost(s, false);
}

static estimate gathers_cost(const setting *s)
{
    return levels_cost(s, true);
}

/* If few ranks have a share, what is left is a tree. */
static bool is_tree(const setting *s)
{
    return s->bytes < s->ranks * SHORTEST_SHARE;
}

static estimate allreduce_cost(const setting *s)
{
    return is_tree(s) ? repeated(2, gathers_cost(s)) : in_two_phases(s, swaps_cost, swaps_cost, 0);
}

static estimate reduce_cost(const setting *s)
{
    return is_tree(s) ? gathers_cost(s) : in_two_phases(s, swaps_cost, gathers_cost, 0);
}

static bool has_small_factors(const problem *x)
{
    int rest = x->ranks;
    for (int factor = 2; factor <= LARGEST_PRIME; factor++)
        while (rest % factor == 0)
            rest /= factor;
    return rest == 1;
}

static bool suits_reduce(const problem *x)
{
    return has_small_factors(x) && when_ordered.holds(x);
}

static const condition when_smooth = {"the ranks have no prime factor above 31", has_small_factors};
static const condition when_smooth_and_ordered = {
    "as for the allreduce, and the operation commutes or the root is 0", suits_reduce};

ALGORITHM(REDUCE, butterfly, reduce_butterfly, reduce_cost, 0, RADIX(8), WHEN(smooth_and_ordered));
ALGORITHM(ALLREDUCE, butterfly, allreduce_butterfly, allreduce_cost, 0, RADIX(8), WHEN(smooth));
