/* Blocking calls on the p2p path. One that comes a second time gets a script, which later calls of
 * the same size and root play with no describing, choosing or planning. */
#pragma once

#include "mpi/comm/communicators.h"
#include "mpi/datatype/arguments.h"
#include "mpi/datatype/datatype.h"
#include "mpi/datatype/predefined.h"
#include "mpi/host/errors.h"
#include "mpi/host/job.h"
#include "mpi/watch/accounts.h"

enum { REPEAT_BITS = 6, REPEATS = 1 << REPEAT_BITS };

/* In one group and with equal blocks, this settles the problem, and so the choice and the plan. */
typedef struct {
    size_t bytes, unit;
    collective collective;
    int root;
    bool in_place;
} repeat_key;

typedef struct repeat {
    repeat_key key;
    script *script; /* or NULL */
    bool tried;     /* to write one */
    bool wants_full_blocks;
    choice choice;
} repeat;

/* Notes the call. NULL is never a failure: the call then runs step by step. */
const script *repeat_script(messenger *m, const call *c, const choice *made);

ALWAYS_INLINE repeat *repeat_slot(const messenger *m, repeat_key key)
{
    const size_t hash = hash_bits(key.bytes * COLLECTIVES + key.collective, REPEAT_BITS);
    return &m->repeats[(hash + (unsigned)key.root) % REPEATS];
}

ALWAYS_INLINE bool repeat_keys_equal(repeat_key a, repeat_key b)
{
    return a.bytes == b.bytes && a.unit == b.unit && a.collective == b.collective &&
           a.root == b.root && a.in_place == b.in_place;
}

ALWAYS_INLINE bool has_equal_blocks(collective which)
{
    return which != GATHERV && which != SCATTERV && which != ALLGATHERV && which != ALLTOALLV &&
           which != ALLTOALLW && which != REDUCE_SCATTER;
}

/* Accepts one predefined type and count on the sides that this rank uses. */
ALWAYS_INLINE bool describe_repeat(repeat_key *key, reducer *how, const arguments *a,
                                   const problem *x)
{
    const int rank = x->rank;
    const collective which = a->collective;
    const bool reduces = which == REDUCE || which == ALLREDUCE || which == SCAN ||
                         which == EXSCAN || which == REDUCE_SCATTER_BLOCK;
    const bool uses_out = rank == a->root || (which != REDUCE && which != GATHER);
    const bool uses_in = which != BCAST && (rank == a->root || which != SCATTER);
    const MPI_Count count = uses_out ? a->receive.count : a->send.count;
    const datatype *const type = datatype_if_predefined(uses_out ? a->receive.type : a->send.type);
    if (!type || !type->packed || count <= 0 || count > INT_MAX ||
        (uses_in && (a->send.type != type->handle || a->send.count != count)))
        return false;
    key->bytes = (size_t)count * type->size;
    key->unit = how->unit = reduces ? type->size : 1;
    key->in_place = reduces && uses_out && a->send.address == MPI_IN_PLACE;
    how->kernel = reduces ? type->kernels[predefined_operation(a->op)] : NULL;
    return (key->in_place || a->send.address != MPI_IN_PLACE) &&
           a->receive.address != MPI_IN_PLACE && (!reduces || how->kernel) &&
           (key->in_place || !uses_in || !uses_out || lie_apart(a, key->bytes, x->ranks));
}

/* Plays the call's script if it has one, and sets MPI's return code. Anything unusual, an invalid
 * argument included, is left untouched for serve(). */
ALWAYS_INLINE bool repeat_call(const arguments *a, int *code)
{
    if (a->form != BLOCKING || !has_equal_blocks(a->collective) || job.declined)
        return false;
    context *const x = context_of(a->comm);
    repeat_key key = {.unit = 1, .collective = a->collective, .root = a->root};
    reducer how = {0};
    if (!x || !x->blocking.repeats ||
        (a->collective != BARRIER && !describe_repeat(&key, &how, a, &x->blank)))
        return false;
    const repeat *const r = repeat_slot(&x->blocking, key);
    if (!r->script || r->choice.announces || !repeat_keys_equal(r->key, key))
        return false;
    entry e;
    if (job.settings.report)
        accounts_begin_chosen(&e, x, a->collective, a->root, key.bytes, &r->choice);
    messenger_begin(&x->blocking, a->collective, r->wants_full_blocks);
    if (r->choice.may_ask)
        query_expect(&x->blocking.query, x->blank.rank, key.bytes);
    const status outcome = runner_play(x->blocking.runner, r->script, a->send.address,
                                       (char *)a->receive.address, &how);
    if (r->choice.may_ask)
        query_end(&x->blocking.query);
    if (job.settings.report)
        accounts_end(&e);
    *code = outcome == STATUS_DONE ? MPI_SUCCESS
                                   : raise_error(a->comm, a->collective, error_class_of(outcome));
    return true;
}
