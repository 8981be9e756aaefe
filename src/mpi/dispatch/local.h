/* Calls that need no other rank: those without data, and those on a communicator of one. Hosts take
 * a few nanoseconds over them. Anything unusual is left for the long way, which sends no message
 * for them either. */
#pragma once

#include "exec/shm/eager_call.h"
#include "mpi/comm/context.h"
#include "mpi/datatype/arguments.h"
#include "mpi/datatype/datatype.h"
#include "mpi/datatype/predefined.h"

#include <limits.h>
#include <string.h>

/* What is left to do. */
typedef struct {
    eager_block to, from;
} local_copy;

ALWAYS_INLINE const datatype *known_type(MPI_Datatype handle)
{
    const datatype *const type = datatype_if_predefined(handle);
    return type ? type : datatype_if_cached(handle);
}

/* A request with a user's operation may be the host's, which other ranks must not be left alone in.
 */
ALWAYS_INLINE bool has_valid_operation(const arguments *a, const problem *x)
{
    const datatype *const type = known_type(a->send.type);
    const operation which = predefined_operation(a->op);
    if (!type || which < OPERATIONS)
        return type && type->kernels[which];
    return (a->form == BLOCKING || x->ranks == 1) && a->op && a->op != MPI_OP_NULL &&
           a->op != MPI_REPLACE && a->op != MPI_NO_OP;
}

/* Of a nonblocking call that moves blocks, a host may send even the empty ones. */
ALWAYS_INLINE bool has_no_data(const arguments *a, const problem *x)
{
    const coll_traits *const t = traits_of(a->collective);
    const bool at_root = x->rank == a->root;
    const bool sends = a->collective != BCAST && (t->direction != ROOT_TO_ALL || at_root);
    const bool receives = t->direction != ALL_TO_ROOT || at_root;
    return a->collective != BARRIER && !t->uneven && (a->form == BLOCKING || t->reduces) &&
           (!receives || !a->receive.count) &&
           (!sends || !a->send.count ||
            (!t->reduces && a->send.address == MPI_IN_PLACE && receives));
}

/* The first block of a side, if it is packed or short. */
ALWAYS_INLINE bool find_block(const arguments *a, const side *s, bool is_listed, eager_block *b)
{
    const bool has_places = is_listed && !collective_reduces(a->collective);
    const int *const counts = has_places ? s->counts : a->send.counts;
    if (s->address == MPI_IN_PLACE || (is_listed && (a->large || !counts)) ||
        (has_places && !s->places) || (a->collective == ALLTOALLW && !s->types))
        return false;
    const MPI_Count count = is_listed ? *counts : s->count;
    const datatype *const type = known_type(a->collective == ALLTOALLW ? *s->types : s->type);
    if (!type || count < 0 || count > INT_MAX)
        return false;
    const ptrdiff_t stride = a->collective == ALLTOALLW ? 1 : type->extent;
    const buffer data = datatype_buffer(
        type, (intptr_t)s->address + (has_places ? *(const int *)s->places * stride : 0));
    *b = (eager_block){data.base, data.layout, (size_t)count * type->size};
    return type->packed || b->bytes <= EAGER_BYTES;
}

ALWAYS_INLINE bool is_sound(const side *s)
{
    return s->count >= 0 && s->type && s->type != MPI_DATATYPE_NULL && s->address != MPI_IN_PLACE;
}

ALWAYS_INLINE bool decode_alone(const arguments *a, local_copy *c)
{
    const coll_traits *const t = traits_of(a->collective);
    const bool scatters = is_scatter(a->collective);
    if (a->collective == BARRIER)
        return true;
    /* In these nothing moves, whatever the type is like. */
    if (a->collective == BCAST || a->collective == EXSCAN ||
        (scatters ? a->receive.address : a->send.address) == MPI_IN_PLACE)
        return !t->uneven && (scatters ? is_sound(&a->send) : is_sound(&a->receive));
    return find_block(a, &a->send, t->uneven && t->personal, &c->from) &&
           find_block(a, &a->receive, t->uneven && (t->collects || t->reduces), &c->to) &&
           c->to.bytes == c->from.bytes;
}

/* Whether no rank would hand such a call to the host. It notes a yes. */
bool local_calls_stay(context *x, collective which, form shape);

ALWAYS_INLINE bool decode_local(const arguments *a, context *x, local_copy *c)
{
    *c = (local_copy){0};
    const bool is_empty = has_no_data(a, &x->blank);
    return (is_empty || x->blank.ranks == 1) &&
           (x->resolved.stay[a->form] >> a->collective & 1 ||
            local_calls_stay(x, a->collective, a->form)) &&
           (unsigned)a->root < (unsigned)x->blank.ranks &&
           (!collective_reduces(a->collective) || has_valid_operation(a, &x->blank)) &&
           (a->form == BLOCKING || a->request) && (is_empty || decode_alone(a, c));
}

ALWAYS_INLINE void run_local(const local_copy *c)
{
    if (c->from.bytes == sizeof(double) && !c->from.layout && !c->to.layout)
        memmove(c->to.base, c->from.base, sizeof(double));
    else if (c->from.bytes) /* with copies, only this branch stores the blocks */
        eager_block_copy(&(eager_block){c->to.base, c->to.layout, c->to.bytes},
                         &(eager_block){c->from.base, c->from.layout, c->from.bytes});
}
