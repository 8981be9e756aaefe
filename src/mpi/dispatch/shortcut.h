/* The commonest calls go straight to the node path: short, blocking, with packed data and a
 * predefined operation. Anything else, an invalid argument included, is left untouched for serve().
 */
#pragma once

#include "exec/shm/eager.h"
#include "mpi/comm/communicators.h"
#include "mpi/datatype/arguments.h"
#include "mpi/datatype/datatype.h"
#include "mpi/datatype/predefined.h"
#include "mpi/host/errors.h"
#include "mpi/host/job.h"
#include "mpi/watch/accounts.h"

/* Both sides must name one type and count, as far as this rank uses them. */
ALWAYS_INLINE bool describe_eagerly(eager *b, const arguments *a, const team *t)
{
    const collective which = a->collective;
    const bool at_root = t->rank == a->root;
    const bool reduces = which == REDUCE || which == ALLREDUCE || is_prefix_sum(which);
    const bool sends = which != BCAST && (which != SCATTER || at_root);
    const bool receives = (which != REDUCE && which != GATHER) || at_root;
    const MPI_Count count = receives ? a->receive.count : a->send.count;
    datatype room;
    const datatype *type;
    if (count <= 0 || count > (MPI_Count)EAGER_BYTES || (unsigned)a->root >= (unsigned)t->ranks ||
        (sends && receives && (a->send.type != a->receive.type || a->send.count != count)))
        return false;
    MPI_Datatype handle = receives ? a->receive.type : a->send.type;
    if (!(type = datatype_if_predefined(handle)) &&
        (reduces || datatype_find(handle, &room, &type) || type->true_start || !type->size))
        return false;
    if (!type->packed)
        return false;
    const bool in_place = which == BCAST || (which == ALLREDUCE && a->send.address == MPI_IN_PLACE);
    b->out = (char *)a->receive.address;
    b->in = in_place ? b->out : a->send.address;
    b->bytes = (size_t)count * type->size;
    b->kernel = reduces ? type->kernels[predefined_operation(a->op)] : NULL;
    const bool may_coincide = which == BCAST || (which == ALLREDUCE && b->in == b->out);
    return b->in != MPI_IN_PLACE && b->out != MPI_IN_PLACE && (!reduces || b->kernel) &&
           (may_coincide || !sends || !receives || lie_apart(a, b->bytes, t->ranks));
}

/* A third of ScaLAPACK's broadcasts on a thin grid. Nothing moves, whatever the type is like. */
ALWAYS_INLINE bool is_lone_bcast(const arguments *a, const context *x)
{
    return a->collective == BCAST && x->eager_below[BCAST] && x->blank.ranks == 1 && !a->root &&
           a->receive.count >= 0 && a->receive.type != MPI_DATATYPE_NULL && !job.settings.report;
}

/* Accepts short blocks of a packed, predefined type. `most` rises to the bytes of them all. */
ALWAYS_INLINE bool list_eagerly(listed_blocks *b, const side *s, int ranks, size_t *most)
{
    const datatype *const type = datatype_if_predefined(s->type);
    if (!type || !type->packed || !s->counts || !s->places || !s->address ||
        s->address == MPI_IN_PLACE)
        return false;
    *b = (listed_blocks){(char *)s->address, s->counts, s->places, type->size};
    size_t bytes = 0;
    for (int peer = 0; peer < ranks; peer++) {
        if (b->counts[peer] < 0 || (size_t)b->counts[peer] * type->size > EAGER_BYTES)
            return false;
        bytes += (size_t)b->counts[peer] * type->size;
    }
    *most = larger(*most, bytes);
    return true;
}

ALWAYS_INLINE bool take_alltoallv_shortcut(const arguments *a, int *code)
{
    context *const x = context_of(a->comm);
    listed_blocks in, out;
    size_t bytes = 0;
    if (!x || !x->eager_below[ALLTOALLV] || a->large ||
        !list_eagerly(&in, &a->send, x->blank.ranks, &bytes) ||
        !list_eagerly(&out, &a->receive, x->blank.ranks, &bytes))
        return false;
    entry e;
    if (job.settings.report)
        accounts_begin_chosen(&e, x, ALLTOALLV, 0, bytes, &(choice){.path = PATH_NODE});
    const status outcome = eager_alltoallv(x->team, &in, &out);
    if (job.settings.report)
        accounts_end(&e);
    if (outcome != STATUS_DONE)
        *code = raise_error(a->comm, ALLTOALLV, error_class_of(outcome));
    return true;
}

/* Sets `code` only if the call fails. */
ALWAYS_INLINE bool take_shortcut(const arguments *a, int *code)
{
    if (a->form == BLOCKING && a->collective == ALLTOALLV && !job.declined)
        return take_alltoallv_shortcut(a, code);
    if (a->form != BLOCKING || !has_eager_form(a->collective) || job.declined)
        return false;
    context *const x = context_of(a->comm);
    if (x && is_lone_bcast(a, x))
        return true;
    eager b = {.collective = a->collective, .root = a->root};
    if (!x || !x->eager_below[a->collective] ||
        (a->collective != BARRIER && !describe_eagerly(&b, a, x->team)) ||
        b.bytes >= x->eager_below[a->collective])
        return false;
    entry e;
    if (job.settings.report)
        accounts_begin_chosen(&e, x, b.collective, b.root, b.bytes, &(choice){.path = PATH_NODE});
    const status outcome = eager_run(x->team, &b);
    if (job.settings.report)
        accounts_end(&e);
    if (outcome != STATUS_DONE)
        *code = raise_error(a->comm, a->collective, error_class_of(outcome));
    return true;
}
