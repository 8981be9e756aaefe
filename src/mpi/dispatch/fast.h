/* The one fast path: a short call, or a blocking one on packed data that the communicator has
 * resolved before.
 * Anything else, an invalid argument included, is left untouched for serve(). */
#pragma once

#include "exec/shm/blocking.h"
#include "exec/shm/eager.h"
#include "mpi/comm/communicators.h"
#include "mpi/datatype/datatype.h"
#include "mpi/datatype/predefined.h"
#include "mpi/dispatch/gpu_calls.h"
#include "mpi/dispatch/local.h"
#include "mpi/host/errors.h"
#include "mpi/host/job.h"
#include "mpi/request/request.h"
#include "select/shm.h"

#include <limits.h>

/* It takes a copy, so that an eager call stores nothing. */
status fast_run(context *x, const resolved_call *r, packed_call p);

/* `r` is NULL for an eager call. */
ALWAYS_INLINE void fast_watch(entry *e, context *x, const arguments *a, size_t block_bytes,
                              const resolved_call *r)
{
    const coll_traits *const t = traits_of(a->collective);
    const bool has_many = !t->uneven && (t->personal || t->collects) &&
                          (!collective_has_root(a->collective) || a->root == x->blank.rank);
    e->choice = r ? r->choice : (choice){PATH_NODE, .method = flat_method(a->collective)};
    e->bytes = block_bytes * (has_many ? (size_t)x->blank.ranks : 1);
    e->is_fast = true;
    accounts_enter(e, x, a);
}

ALWAYS_INLINE bool lie_apart(const packed_call *p, int ranks)
{
    const coll_traits *const t = traits_of(p->collective);
    const uintptr_t in = (uintptr_t)p->in, out = (uintptr_t)p->out;
    return out - in >= p->bytes * (t->personal ? (size_t)ranks : 1) &&
           in - out >= p->bytes * (t->collects ? (size_t)ranks : 1);
}

/* Both sides must name one type and count, as far as this rank uses them. */
ALWAYS_INLINE bool decode_packed(packed_call *p, const arguments *a, const problem *x)
{
    const coll_traits *const t = traits_of(a->collective);
    const bool at_root = x->rank == a->root;
    const bool sends = a->collective != BCAST && (t->direction != ROOT_TO_ALL || at_root);
    const bool receives = t->direction != ALL_TO_ROOT || at_root;
    const MPI_Count count = receives ? a->receive.count : a->send.count;
    MPI_Datatype handle = receives ? a->receive.type : a->send.type;
    const datatype *type;
    if (count <= 0 || count > INT_MAX || (unsigned)a->root >= (unsigned)x->ranks ||
        (sends && receives && (a->send.type != handle || a->send.count != count)))
        return false;
    if (!(type = datatype_if_predefined(handle)) &&
        (t->reduces || !(type = datatype_if_cached(handle)) || type->true_start || !type->size))
        return false;
    p->out = (char *)a->receive.address;
    p->in_place = t->reduces && receives &&
                  (a->send.address == MPI_IN_PLACE || a->send.address == a->receive.address);
    p->in = p->in_place || a->collective == BCAST ? p->out : a->send.address;
    p->bytes = (size_t)count * type->size;
    p->unit = t->reduces ? type->size : 1;
    p->kernel = t->reduces ? type->kernels[predefined_operation(a->op)] : NULL;
    return type->packed && p->in != MPI_IN_PLACE && p->out != MPI_IN_PLACE &&
           (!t->reduces || p->kernel) &&
           (p->in_place || !sends || !receives || lie_apart(p, x->ranks));
}

/* A watched one is counted under the flat algorithm, so it needs that to be the choice. */
ALWAYS_INLINE bool fast_call_local(const arguments *a, context *x, entry *e)
{
    local_copy c;
    if (!decode_local(a, x, &c) || (e && !x->resolved.eager_below[a->form][a->collective]) ||
        (a->form == NONBLOCKING && !request_make_ended(x, a->request)))
        return false;
    if (e)
        fast_watch(e, x, a, c.from.bytes, NULL);
    run_local(&c);
    if (e)
        accounts_end(e);
    return true;
}

/* Any other short call, in its eager form. */
bool fast_call_short(const arguments *a, context *x, int *code, entry *e);

/* With a copy, only the calls that need their arguments in memory store them. It is made field by
 * field, since a wide load of fresh stores would wait for the rank's last message to leave. */
#define COPY_OF_SIDE(s)                                                     \
    {                                                                       \
        (s).address, (s).count, (s).type, (s).counts, (s).places, (s).types \
    }
#define COPY_OF(a)                                                                  \
    &(const arguments)                                                              \
    {                                                                               \
        (a)->collective, (a)->form, (a)->large, (a)->root, COPY_OF_SIDE((a)->send), \
            COPY_OF_SIDE((a)->receive), (a)->op, (a)->comm, (a)->request            \
    }

/* Sets `code` only if the call fails. `e` is NULL unless the call is watched. */
ALWAYS_INLINE bool fast_call(const arguments *a, int *code, entry *e)
{
    const collective which = a->collective;
    const bool may_be_eager = !(a->large && traits_of(which)->uneven);
    if (job.declined || a->form == PERSISTENT)
        return false;
    context *const x = context_of(a->comm);
    if (!x || (gpus.matter && !gpu_calls_admit(x, a)))
        return false;
    if (!is_neighborhood(which) && fast_call_local(a, x, e))
        return true;
    packed_call p = {.collective = which, .root = a->root, .unit = 1};
    const bool is_packed = a->form == BLOCKING && has_one_size(which, a->root, &x->blank) &&
                           (which == BARRIER || decode_packed(&p, a, &x->blank));
    const bool is_eager = is_packed && !traits_of(which)->uneven &&
                          p.bytes < x->resolved.eager_below[BLOCKING][which] && eager_takes(&p);
    const resolved_call *const r =
        is_eager || !is_packed
            ? NULL
            : resolved_find(&x->resolved, (call_key){p.bytes, p.unit, which, p.root, p.in_place});
    if (!is_eager && !r)
        return may_be_eager && x->can.node && fast_call_short(e ? a : COPY_OF(a), x, code, e);
    if (e)
        fast_watch(e, x, a, p.bytes, r);
    const status outcome = is_eager ? eager_run(x->team, &p) : fast_run(x, r, p);
    if (e && r && x->can.node)
        shm_name_algorithm(&e->choice.method, x->team->blocking.latest_steps);
    if (e)
        accounts_end(e);
    if (outcome != STATUS_DONE)
        *code = raise_error(a->comm, which, error_class_of(outcome));
    return true;
}

/* The same, compiled once for all collectives: for timed calls and large counts, whose copies would
 * treble the library's size and the time to build it. */
bool fast_call_any(const arguments *a, int *code, entry *e);
