/* The functions that return an int return an MPI error class. */
#include "mpi/datatype/describe.h"

#include <limits.h>

/* Gather, scatter and their v-forms: the root has `many` blocks, and the others have `one`. */
static inline int describe_rooted(invocation *v, const arguments *a, role many_role,
                                  const side *many, const side *one)
{
    problem *const x = &v->call.problem;
    const bool unequal = traits_of(a->collective)->uneven;
    int error = MPI_SUCCESS;
    x->in_place = rank_is_root(x) && !x->remote_ranks && one->address == MPI_IN_PLACE;
    if (x->root >= 0 && !x->in_place)
        error = invocation_take_equal(v, !many_role, one, 1, unequal ? &x->own_bytes : &x->bytes);
    if (error || !rank_is_root(x))
        return error;
    const size_t own = x->bytes;
    error = unequal ? invocation_take_unequal(v, many_role, a, many, peers_of(x))
                    : invocation_take_equal(v, many_role, many, peers_of(x), &x->bytes);
    if (error || x->remote_ranks)
        return error;
    const size_t *const starts = many_role == INPUT ? x->in_starts : x->out_starts;
    const size_t single = unequal ? x->own_bytes : own;
    const size_t listed = unequal ? starts[x->rank + 1] - starts[x->rank] : x->bytes;
    x->own_bytes = unequal ? listed : 0;
    /* A root that expects nothing of itself may still offer a block. */
    if (!x->in_place && (listed || !unequal))
        v->call.spare = (ptrdiff_t)(many_role == INPUT ? single - listed : listed - single);
    return MPI_SUCCESS;
}

/* Allgather and alltoall. */
static inline int describe_equal_exchange(invocation *v, const arguments *a)
{
    problem *const x = &v->call.problem;
    const bool personal = traits_of(a->collective)->personal;
    size_t arriving = 0;
    int error = invocation_take_equal(v, OUTPUT, &a->receive, peers_of(x), &arriving);
    x->bytes = arriving;
    if (!error && !x->in_place)
        error = invocation_take_equal(v, INPUT, &a->send, personal ? peers_of(x) : 1, &x->bytes);
    if (x->remote_ranks) {
        x->remote_bytes = arriving;
        return error;
    }
    v->call.spare = (ptrdiff_t)(arriving - x->bytes);
    if (!personal)
        x->bytes = arriving;
    return error;
}

static int describe_unequal_exchange(invocation *v, const arguments *a)
{
    problem *const x = &v->call.problem;
    int error = invocation_take_unequal(v, OUTPUT, a, &a->receive, peers_of(x));
    if (error)
        return error;
    if (traits_of(a->collective)->personal)
        return x->in_place ? MPI_SUCCESS
                           : invocation_take_unequal(v, INPUT, a, &a->send, peers_of(x));
    const size_t listed = x->remote_ranks ? 0 : x->out_starts[x->rank + 1] - x->out_starts[x->rank];
    x->bytes = x->out_starts[peers_of(x)];
    x->own_bytes = listed;
    if (!x->in_place)
        error = invocation_take_equal(v, INPUT, &a->send, 1, &x->own_bytes);
    const size_t given = x->own_bytes;
    if (error || x->remote_ranks)
        return error;
    x->own_bytes = listed;
    v->call.spare = (ptrdiff_t)(listed - given);
    return MPI_SUCCESS;
}

/* A side whose edges all lead nowhere may hold anything. */
static int describe_edges(invocation *v, const arguments *a)
{
    problem *const x = &v->call.problem;
    const coll_traits *const t = traits_of(a->collective);
    if (!x->neighborhood)
        return MPI_ERR_TOPOLOGY;
    const edge_list *const from = &x->neighborhood->sources, *const to =
                                                                 &x->neighborhood->destinations;
    x->in_place = false;
    const int error =
        !has_ends(from) ? MPI_SUCCESS
        : t->uneven     ? invocation_take_unequal(v, OUTPUT, a, &a->receive, from->degree)
                    : invocation_take_equal(v, OUTPUT, &a->receive, from->degree, &x->remote_bytes);
    if (error || !has_ends(to))
        return error;
    return t->uneven && t->personal
               ? invocation_take_unequal(v, INPUT, a, &a->send, to->degree)
               : invocation_take_equal(v, INPUT, &a->send, t->personal ? to->degree : 1,
                                       &x->own_bytes);
}

/* Counts the whole vector and this rank's share of it. */
static int describe_shares(invocation *v, const arguments *a, side *whole, side *share)
{
    problem *const x = &v->call.problem;
    if (!a->send.counts)
        return MPI_ERR_ARG;
    size_t *const starts = invocation_room_for_starts(v, (size_t)x->ranks);
    if (!starts)
        return MPI_ERR_NO_MEM;
    starts[0] = 0;
    for (size_t i = 0; i < (size_t)x->ranks; i++) {
        if (count_at(a, &a->send, i) < 0)
            return MPI_ERR_COUNT;
        if (count_at(a, &a->send, i) && a->send.type == MPI_DATATYPE_NULL)
            return MPI_ERR_TYPE;
        whole->count += count_at(a, &a->send, i);
        starts[i + 1] = (size_t)whole->count * v->reducer.type->size;
    }
    share->count = count_at(a, &a->send, (size_t)x->rank);
    x->in_starts = starts;
    return MPI_SUCCESS;
}

static int describe_scattered_reduction(invocation *v, const arguments *a)
{
    problem *const x = &v->call.problem;
    const bool unequal = traits_of(a->collective)->uneven;
    side whole = a->send, share = a->receive;
    size_t whole_bytes = 0, share_bytes = 0;
    whole.count *= x->ranks;
    int error = unequal ? describe_shares(v, a, &whole, &share) : 0;
    if (x->in_place)
        whole.address = share.address;
    if (!error)
        error = invocation_take_equal(v, x->in_place ? OUTPUT : INPUT, &whole, 1, &whole_bytes);
    if (!error && !x->in_place)
        error = invocation_take_equal(v, OUTPUT, &share, 1, &share_bytes);
    x->bytes = unequal ? whole_bytes : whole_bytes / (size_t)x->ranks;
    return error;
}

static inline int describe_reduction(invocation *v, const arguments *a)
{
    problem *const x = &v->call.problem;
    const datatype *type;
    if (a->op == MPI_OP_NULL || !a->op || a->op == MPI_REPLACE || a->op == MPI_NO_OP)
        return x->root == ROOT_IS_BESIDE_ME ? MPI_SUCCESS : MPI_ERR_OP;
    const bool is_untyped = a->send.type == MPI_DATATYPE_NULL && !a->send.count;
    int error = invocation_find_type(v, is_untyped ? MPI_BYTE : a->send.type, &type);
    if (error)
        return x->root == ROOT_IS_BESIDE_ME ? MPI_SUCCESS : error;
    v->undefined_operation = !reducer_describe(&v->reducer, a->op, type) && !is_untyped;
    v->call.reducer = &v->reducer.reducer;
    if (v->references && v->call.reducer->apply)
        references_add(v->references, HELD_OP, (uintptr_t)a->op);
    const bool scatters = traits_of(a->collective)->personal;
    /* On a predefined type, a user's function often sees structures or lists, which must not be
     * cut. */
    if (v->call.reducer->wants_whole && !scatters && a->send.count > 0 && a->send.count <= INT_MAX)
        v->reducer.reducer.unit *= (size_t)a->send.count;
    x->unit = v->reducer.reducer.unit;
    x->commutes = v->reducer.commutes;

    const bool has_output = !collective_has_root(a->collective) || rank_is_root(x);
    /* MPI forbids one buffer for both, but hosts let it pass and programs do it. */
    x->in_place = has_output && !x->remote_ranks &&
                  (x->in_place || (a->send.address == a->receive.address &&
                                   (a->send.address || a->send.count > 0)));
    if (scatters)
        return describe_scattered_reduction(v, a);
    if (x->root >= 0 && !x->in_place)
        error = invocation_take_equal(v, INPUT, &a->send, 1, &x->bytes);
    return error || !has_output ? error
                                : invocation_take_equal(v, OUTPUT, &a->receive, 1, &x->bytes);
}

static inline int describe_root(problem *x, int root)
{
    x->root = root;
    if (x->remote_ranks && (root == MPI_ROOT || root == MPI_PROC_NULL))
        x->root = root == MPI_ROOT ? ROOT_IS_ME : ROOT_IS_BESIDE_ME;
    else if (root < 0 || root >= peers_of(x))
        return MPI_ERR_ROOT;
    return MPI_SUCCESS;
}

static inline int describe(invocation *v, const arguments *a)
{
    problem *const x = &v->call.problem;
    x->collective = a->collective;
    x->in_place = a->send.address == MPI_IN_PLACE && !x->remote_ranks;
    if (describe_root(x, a->root))
        return MPI_ERR_ROOT;
    const coll_traits *const c = traits_of(a->collective);
    if (c->reduces)
        return x->remote_ranks && is_prefix_sum(a->collective) ? MPI_ERR_COMM
                                                               : describe_reduction(v, a);
    if (c->by_edge)
        return describe_edges(v, a);
    if (c->direction == ALL_TO_ROOT)
        return describe_rooted(v, a, OUTPUT, &a->receive, &a->send);
    if (c->collects)
        return c->uneven ? describe_unequal_exchange(v, a) : describe_equal_exchange(v, a);
    if (c->personal)
        return describe_rooted(v, a, INPUT, &a->send, &a->receive);
    if (a->collective == BARRIER || x->root == ROOT_IS_BESIDE_ME)
        return MPI_SUCCESS;
    return invocation_take_equal(v, OUTPUT, &a->receive, 1, &x->bytes);
}

int invocation_describe(invocation *v, const arguments *a)
{
    invocation_begin(v);
    const int error = describe(v, a);
    const reach in = v->reach[INPUT], out = v->reach[OUTPUT];
    return !error && in.low < out.high && out.low < in.high ? invocation_separate_input(v) : error;
}
