/* The choice on a node, as far as the ranks must agree on it: by thresholds for small teams, and by
 * the costs for large ones with a core for each rank. The rest is a first guess for shm/chooser.h.
 */
#include "select/shm.h"

#include "algorithms/shm/shm.h"
#include "exec/shm/blocking.h"
#include "select/defaults.h"
#include "shm/single_copy.h"

#define NEVER (MiB * MiB)

static const link_model in_memory = {0};

typedef enum { STREAM, FOLD, SLICED, TREE, SINGLE_COPY, ZERO_COPY, KINDS } kind;

/* Every call needs one of these, and a search by name would take longer than a short call. */
static method by_kind[COLLECTIVES][KINDS];

__attribute__((constructor)) static void look_up_kinds(void)
{
    static const char *const names[KINDS] = {"shm_stream", "shm_fold",        "shm_sliced",
                                             "shm_tree",   "shm_single_copy", "shm_zero_copy"};
    for (collective which = 0; which < COLLECTIVES; which++)
        for (kind k = 0; k < KINDS; k++)
            if (algorithm_named(which, names[k]))
                by_kind[which][k] = method_of(algorithm_named(which, names[k]));
}

method flat_method(collective which)
{
    return by_kind[which][which == BARRIER || collective_reduces(which) ? FOLD : STREAM];
}

bool is_flat(const method *how)
{
    const method flat = flat_method(how->algorithm->collective);
    return methods_equal(how, &flat);
}

/* A first guess at the block from which single copy pays for its handshake and its system calls.
 * Between two ranks that depends on the processor, so only timings tell. Until then, an exchange
 * whose copies would crowd the cache goes as on the hosts. */
static size_t single_copy_threshold(const node *n, const problem *x)
{
    const coll_traits *const t = traits_of(x->collective);
    if (!n->single_copy)
        return NEVER;
    if (x->ranks == 2 && !n->crowded)
        return t->direction == ALL_TO_ALL && !t->reduces && problem_longest_block(x) < 2 * MiB
                   ? 256 * KiB
                   : NEVER;
    /* Many readers share one copy in the pool, but would contend for the pages of a buffer. */
    return t->reduces || t->personal || t->direction == ALL_TO_ROOT ? 32 * KiB : NEVER;
}

/* Whether a sum is long enough for a handshake, in which its ranks may then choose to lend. */
static bool gains_by_handshake(const node *n, const problem *x, form shape)
{
    return shape == BLOCKING && n->single_copy && !n->crowded && x->ranks <= FAN_IN &&
           x->bytes / (size_t)x->ranks >= 64 * KiB;
}

/* The same where buffers may lie in the heap. */
static bool gains_by_zero_copy(const node *n, const problem *x, form shape)
{
    const algorithm *const a = by_kind[x->collective][ZERO_COPY].algorithm;
    const size_t slices = is_reduce_scatter(x->collective) ? 2 : (size_t)x->ranks;
    return n->heap && a && shm_sum_may_lend(n, shape) && algorithm_applies(a, x) &&
           2 * problem_longest_block(x) / slices >= ZERO_COPY_BYTES;
}

static void consider_lending(method *best, const node *n, const problem *x, form shape)
{
    const size_t longest = problem_longest_block(x);
    if (longest < CONTESTED_BYTES)
        return;
    const size_t threshold = single_copy_threshold(n, x);
    const method *const lending = &by_kind[x->collective][SINGLE_COPY];
    if (lending->algorithm && algorithm_applies(lending->algorithm, x) &&
        (collective_reduces(x->collective) ? gains_by_handshake(n, x, shape)
                                           : longest >= threshold)) {
        *best = *lending;
        best->value[PARAMETER_THRESHOLD] = threshold;
    }
}

/* Slicing costs a second wait, and saves each receiver from reading every rank's whole vector. */
static bool gains_by_slicing(const node *n, const problem *x, form shape)
{
    const size_t ranks = (size_t)x->ranks;
    if (ranks <= 2 || (x->collective == REDUCE && ranks <= FAN_IN && (ranks == 3 || n->crowded)))
        return false;
    const size_t shortest = shape != BLOCKING && ranks > FAN_IN ? KiB
                            : n->crowded                        ? 16 * KiB
                                                                : larger(EAGER_BYTES, 512 * ranks);
    return x->bytes > shortest && x->bytes >= x->unit * ranks && can_slice(x);
}

/* A tree needs its inner ranks, which a nonblocking call may not have. */
static method cheapest(const problem *x, form shape)
{
    candidate ranked[MOST_CANDIDATES];
    const size_t count = rank_shm_candidates(x, ranked);
    for (const candidate *c = ranked; c < ranked + count; c++) {
        const shm_steps *const steps = c->method.algorithm->steps;
        if (!steps->lends && (shape == BLOCKING || steps->send || is_prefix_sum(x->collective)))
            return c->method;
    }
    return ranked[0].method;
}

/* The receivers of a broadcast may not know its size, so it is chosen as if it were short. A
 * gather or scatter needs no tree: its root handles every block anyway. */
static method for_large_team(const node *n, const problem *x, form shape)
{
    const algorithm *const tree = by_kind[x->collective][TREE].algorithm;
    problem agreed = *x;
    agreed.bytes = x->collective == BCAST ? 1 : x->bytes;
    if (!n->crowded && (tree || is_prefix_sum(x->collective)))
        return cheapest(&agreed, shape);
    const bool is_short = x->collective != ALLGATHER || x->bytes * (size_t)x->ranks <= 4 * KiB;
    return tree && shape == BLOCKING && is_short ? method_of(tree) : flat_method(x->collective);
}

/* In a scan, the last rank waits for all the others. */
static bool loses_to_a_plan(const method *best, const node *n, const problem *x)
{
    if (!is_prefix_sum(x->collective) || x->ranks <= FAN_IN || x->bytes <= SLOT_BYTES)
        return false;
    const method plan = default_method(x, &in_memory);
    return n->crowded || predict(x, &plan, &in_memory) < predict(x, best, &in_memory);
}

bool select_shm(method *best, const node *n, const problem *x, form shape)
{
    const bool is_sum = x->collective == REDUCE || x->collective == ALLREDUCE;
    const bool is_large = x->ranks > FAN_IN;
    *best = flat_method(x->collective);
    if (!algorithm_applies(best->algorithm, x))
        return false;
    if (is_large)
        *best = for_large_team(n, x, shape);
    if (is_sum && (!is_large || n->crowded) && gains_by_slicing(n, x, shape))
        *best = by_kind[x->collective][SLICED];
    const bool is_served = !loses_to_a_plan(best, n, x);
    if (gains_by_zero_copy(n, x, shape) && (is_sum || !is_large))
        *best = by_kind[x->collective][ZERO_COPY];
    else if (is_sum || best->algorithm->steps->twin)
        consider_lending(best, n, x, shape);
    best->adapts = true;
    return is_served;
}
