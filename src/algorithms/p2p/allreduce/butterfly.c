/* Rabenseifner's reduce and allreduce with a radix, and their halves as a broadcast and an
 * allgather. At each level, a group of up to so many ranks shares out what it holds of the vector.
 * The nearest ranks come first, so most of the data stays within a node or a switch, and the order
 * is that of the ranks. */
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

/* Who gets all the shares of a level. Its *heads* are the ranks on the way to rank 0. */
typedef enum { ALL, HEADS, ALL_BUT_HEADS } collectors;

static bool is_collector(const level *l, int rank, collectors who)
{
    return who == ALL || (rank < l->distance) == (who == HEADS);
}

static void collect(plan *p, const task *x, const level *l, collectors who)
{
    for (int i = 1; i < l->size; i++) {
        const int source = behind(l->digit, i, l->size), target = ahead(l->digit, i, l->size);
        if (is_collector(l, x->rank, who))
            plan_recv(p, member(x, l, source), block(&l->shares, source));
        if (is_collector(l, member(x, l, target), who))
            plan_send(p, member(x, l, target), block(&l->shares, l->digit));
    }
}

static void sum_from(plan *p, const task *x, int distance, span held, span sum, collectors who)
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
    sum_from(p, x, distance * l.size, share, share, who);
    if (plan_round(p))
        collect(p, x, &l, who);
}

static void allreduce_butterfly(plan *p, const task *x)
{
    sum_from(p, x, 1, x->in, x->out, ALL);
}

static void reduce_butterfly(plan *p, const task *x)
{
    group turned;
    const task part = enter_from_root(p, x, &turned);
    sum_from(p, &part, 1, x->in, part.rank ? plan_scratch(p, x->in.bytes) : x->out, HEADS);
    plan_leave(p);
}

/* The reduce backwards. */
static void deal_from(plan *p, const task *x, int distance, span all)
{
    if (distance == x->ranks)
        return;
    const level l = level_at(x, distance, all);
    if (plan_round(p) && x->rank < distance * l.size) {
        if (l.digit)
            plan_recv(p, member(x, &l, 0), block(&l.shares, l.digit));
        for (int digit = 1; !l.digit && digit < l.size; digit++)
            plan_send(p, member(x, &l, digit), block(&l.shares, digit));
    }
    deal_from(p, x, distance * l.size, block(&l.shares, l.digit));
    if (plan_round(p))
        collect(p, x, &l, ALL_BUT_HEADS);
}

static void bcast_butterfly(plan *p, const task *x)
{
    group turned;
    const task part = enter_from_root(p, x, &turned);
    deal_from(p, &part, 1, x->out);
    plan_leave(p);
}

/* The second half alone, in which the farthest ranks come first, with the least data. That leaves
 * each block in the place of its rank's digits reversed. */
static size_t place_of(const task *x, int rank)
{
    size_t place = 0;
    for (size_t rest = (size_t)x->ranks, size; rest > 1; rest /= size, rank /= (int)size) {
        size = group_size(rest, (size_t)x->radix);
        place = place * size + (size_t)rank % size;
    }
    return place;
}

static void spread_from(plan *p, const task *x, int distance, span all)
{
    if (distance == x->ranks) {
        if (plan_round(p))
            plan_copy(p, all, x->in);
        return;
    }
    const level l = level_at(x, distance, all);
    spread_from(p, x, distance * l.size, block(&l.shares, l.digit));
    if (plan_round(p))
        collect(p, x, &l, ALL);
}

static void allgather_butterfly(plan *p, const task *x)
{
    const blocks all = equal_blocks(plan_scratch(p, x->outs.whole.bytes), x->bytes);
    spread_from(p, x, 1, all.whole);
    for (batch b = plan_batch(p, 0, x->ranks); b.first < b.end; b.first++)
        plan_copy(p, block(&x->outs, b.first), block(&all, (int)place_of(x, b.first)));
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
        e = then(e, swap_in_groups(gathers ? &alone : s, distance * size, size - 1, share,
                                   gathers ? smaller(out, size - 1) : out));
        e.work += gathers ? 0 : out_of_switches(s, distance * size, (size - 1) * share);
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

static estimate allgather_cost(const setting *s)
{
    const size_t all = s->ranks * s->bytes;
    return then(swaps_cost(s),
                (estimate){.work = s->ranks * STEP_TIME + all * COPY_PER_BYTE, .scratch = all});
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
ALGORITHM(ALLGATHER, butterfly, allgather_butterfly, allgather_cost, 0, RADIX(8), WHEN(smooth));
ALGORITHM(BCAST, butterfly, bcast_butterfly, reduce_cost, 0, RADIX(8), WHEN(smooth));
