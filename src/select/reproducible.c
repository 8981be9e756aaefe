/* Up to FAN_IN ranks the node path folds from the left, ((0 + 1) + 2) + ..., so that is the order
 * wherever some plan has it too. Beyond, it is that of a plan with few steps. */
#include "select/reproducible.h"

#include "shm/hierarchy.h"

#define SEGMENT (64 * KiB)

bool order_matters(const call *c)
{
    if (c->problem.remote_ranks) /* ranks beside the root know neither type nor operation */
        return collective_reduces(c->problem.collective);
    return c->reducer && (!c->reducer->kernel || c->reducer->element > ELEMENT_U64);
}

bool node_is_canonical(const problem *x)
{
    if (x->placement || x->remote_ranks)
        return false;
    if (is_reduce_scatter(x->collective))
        return x->ranks <= 2;
    return x->ranks <= FAN_IN && x->root <= 1; /* a linear reduce works outwards from its root */
}

static const char *canonical_name(const problem *x)
{
    const bool few = x->ranks <= FAN_IN;
    if (x->remote_ranks)
        return "inter";
    if (is_prefix_sum(x->collective))
        return few ? "linear" : "recursive_doubling";
    if (collective_has_root(x->collective))
        return few ? "linear" : "in_order_binary";
    /* Halving would swap the operands of two ranks, which the node path does not. */
    if (is_reduce_scatter(x->collective))
        return x->commutes && x->ranks > 2 ? "recursive_halving" : "nonoverlapping";
    /* Both allreduces pair the same neighbours, and up to three ranks that is a left fold. */
    if (x->ranks <= 3 || !few)
        return x->bytes <= 8 * KiB ? "recursive_doubling" : "rabenseifner";
    return "tree";
}

method canonical_method(const problem *x)
{
    method how = method_of(algorithm_named(x->collective, canonical_name(x)));
    if (algorithm_takes(how.algorithm, PARAMETER_SEGMENT))
        how.value[PARAMETER_SEGMENT] = SEGMENT;
    if (how.algorithm == &ALLREDUCE_tree)
        how.value[PARAMETER_RADIX] = FAN_IN;
    return how;
}
