/* Recursive doubling for any radix and any number of ranks, for short vectors. Once each run of
 * ranks has its sum, every rank gets the other runs' sums. All add them up in rank order, and so
 * get the same bits. */
#include "algorithms/parts.h"
#include "plan/shapes/runs.h"

static void swap_sums(plan *p, const task *x, rank_run whole, const blocks *slots, span sum)
{
    const int n = parts_of(whole, x->radix), me = part_with(whole, x->radix, x->rank);
    for (int distance = 1; distance < n; distance++) {
        const run_peers with = peers_at(whole, x->rank, x->radix, distance);
        plan_recv(p, with.source, block(slots, with.sources_part));
        for (int t = 0; t < with.target_count; t++)
            plan_send(p, with.targets[t], sum);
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
    const nested_runs all = nest_runs(x->ranks, x->rank, x->radix);
    const size_t room = (size_t)parts_of(all.runs[0], x->radix) * x->out.bytes;
    const blocks slots = equal_blocks(plan_scratch(p, all.depth ? room : 0), x->out.bytes);
    size_t i;
    if (plan_rounds(p, all.depth, &i))
        swap_sums(p, x, all.runs[all.depth - 1 - i], &slots, i ? x->out : x->in);
    if (!all.depth && plan_round(p))
        plan_copy(p, x->out, x->in);
}

estimate exchange_levels(const setting *s, bool collects)
{
    estimate e = {.scratch = collects ? 0 : smaller(s->radix, s->ranks) * s->bytes};
    bool is_even = true;
    for (size_t n = s->ranks; n > 1; n = divide_up(n, s->radix)) {
        const size_t runs = smaller(s->radix, n), each = quotient(n, runs), odd = n - each * runs;
        const size_t bytes = collects ? in_blocks(s, divide_up(n, runs)) : s->bytes;
        is_even &= !odd;
        size_t out = leaving(s, s->cycle && !is_even ? 1 : each, runs - 1);
        if (!s->cycle) /* whole runs swap, so all of a node's ranks wait for the link, or none */
            out = n > s->crowd ? larger(out, s->crowd) : s->crowd % n ? out : 0;
        e = then(e, swap_in_groups(s, n, runs - 1, bytes, out));
        e.work += out_of_switches(s, n, (runs - 1) * bytes) + (runs - 1) * STEP_TIME +
                  excess_time(s, out ? runs - 1 : 0);
        if (odd) /* the ranks of a shorter run share the last ranks of the longer ones */
            e.work += divide_up(odd, each) * one_message(s, bytes, out > 0).work;
    }
    return e;
}

static estimate cost(const setting *s)
{
    return exchange_levels(s, false);
}

ALGORITHM(ALLREDUCE, exchange, allreduce_exchange, cost, 0, RADIX(4));
