/* Recursive doubling for any radix and any number of ranks, for short vectors. The ranks are cut
 * into `radix` runs that differ by at most one. Once each run has its sum, every rank gets the
 * other runs' sums from one rank of each. All add them up in rank order, and so get the same bits.
 */
#include "algorithms/parts.h"

typedef struct {
    int first, count;
} run;

static int ways(const task *x, run whole)
{
    return whole.count < x->radix ? whole.count : x->radix;
}

/* The longer ones come first. */
static run part(const task *x, run whole, int i)
{
    const int n = ways(x, whole);
    ASSUME(n > 0);
    const int each = whole.count / n, odd = whole.count % n;
    return (run){whole.first + i * each + (i < odd ? i : odd), each + (i < odd)};
}

static int my_part(const task *x, run whole)
{
    int i = ways(x, whole) - 1;
    while (part(x, whole, i).first > x->rank)
        i--;
    return i;
}

/* Ranks at like positions swap. The last of a longer run has no like in a shorter one, so the ranks
 * there take turns to serve it. */
static void swap_sums(plan *p, const task *x, run whole, const blocks *slots, span sum)
{
    const int n = ways(x, whole), me = my_part(x, whole);
    const run mine = part(x, whole, me);
    const int position = x->rank - mine.first;
    for (int distance = 1; distance < n; distance++) {
        const int from = behind(me, distance, n), to = ahead(me, distance, n);
        const run source = part(x, whole, from), target = part(x, whole, to);
        plan_recv(p, source.first + (position < source.count ? position : me % source.count),
                  block(slots, from));
        if (position < target.count)
            plan_send(p, target.first + position, sum);
        if (target.count > mine.count && to % mine.count == position)
            plan_send(p, target.first + mine.count, sum);
    }
    span so_far = me ? block(slots, 0) : sum;
    for (int i = 1; i < n; i++) {
        const span next = i == n - 1 ? x->out : block(slots, me);
        plan_reduce(p, next, so_far, i == me ? sum : block(slots, i));
        so_far = next;
    }
}

static void allreduce_exchange(plan *p, const task *x)
{
    run nested[32] = {{0, x->ranks}};
    size_t depth = 0, i;
    for (; nested[depth].count > 1; depth++)
        nested[depth + 1] = part(x, nested[depth], my_part(x, nested[depth]));
    const size_t room = (size_t)ways(x, nested[0]) * x->out.bytes;
    const blocks slots = equal_blocks(plan_scratch(p, depth ? room : 0), x->out.bytes);
    if (plan_rounds(p, depth, &i))
        swap_sums(p, x, nested[depth - 1 - i], &slots, i ? x->out : x->in);
    if (!depth && plan_round(p))
        plan_copy(p, x->out, x->in);
}

static estimate cost(const setting *s)
{
    estimate e = {.scratch = smaller(s->radix, s->ranks) * s->bytes};
    bool is_even = true;
    for (size_t n = s->ranks; n > 1; n = divide_up(n, s->radix)) {
        const size_t runs = smaller(s->radix, n), each = quotient(n, runs), odd = n - each * runs;
        is_even &= !odd;
        size_t out = leaving(s, s->cycle && !is_even ? 1 : each, runs - 1);
        if (!s->cycle) /* whole runs swap, so all of a node's ranks wait for the link, or none */
            out = n > s->crowd ? larger(out, s->crowd) : s->crowd % n ? out : 0;
        e = then(e, swap(s, runs - 1, s->bytes, out));
        e.work += (runs - 1) * STEP_TIME;
        if (odd) /* the ranks of a shorter run share the last ranks of the longer ones */
            e.work += divide_up(odd, each) * one_message(s, s->bytes, out > 0).work;
    }
    return e;
}

ALGORITHM(ALLREDUCE, exchange, allreduce_exchange, cost, 0, RADIX(4));
