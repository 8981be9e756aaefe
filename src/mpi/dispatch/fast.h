/* The one fast path: a blocking call on packed data, which the communicator has resolved before.
 * Anything else, an invalid argument included, is left untouched for serve(). */
#pragma once

#include "exec/shm/blocking.h"
#include "exec/shm/eager.h"
#include "mpi/comm/communicators.h"
#include "mpi/datatype/datatype.h"
#include "mpi/datatype/predefined.h"
#include "mpi/host/errors.h"
#include "mpi/host/job.h"
#include "mpi/watch/accounts.h"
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
    datatype room;
    const datatype *type;
    if (count <= 0 || count > INT_MAX || (unsigned)a->root >= (unsigned)x->ranks ||
        (sends && receives && (a->send.type != handle || a->send.count != count)))
        return false;
    if (!(type = datatype_if_predefined(handle)) &&
        (t->reduces || datatype_find(handle, &room, &type) || type->true_start || !type->size))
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

/* Accepts short blocks of a packed, predefined type: a list of so many, or with 0 a single one.
 * `most` rises to the bytes of them all. */
ALWAYS_INLINE bool decode_side(listed_blocks *b, const side *s, int listed, size_t *most)
{
    const datatype *const type = datatype_if_predefined(s->type);
    if (!type || !type->packed || !s->address || s->address == MPI_IN_PLACE ||
        (listed ? !s->counts || !s->places : (size_t)s->count > EAGER_BYTES))
        return false;
    size_t bytes = listed ? 0 : (size_t)s->count * type->size;
    *b = listed ? (listed_blocks){(char *)s->address, s->counts, s->places, type->size}
                : (listed_blocks){(char *)s->address, .element_bytes = bytes};
    for (int peer = 0; peer < listed; peer++) {
        if (b->counts[peer] < 0 || (size_t)b->counts[peer] * type->size > EAGER_BYTES)
            return false;
        bytes += (size_t)b->counts[peer] * type->size;
    }
    *most = larger(*most, bytes);
    return listed || bytes <= EAGER_BYTES;
}

ALWAYS_INLINE bool decode_listed(listed_blocks *in, listed_blocks *out, const arguments *a,
                                 const problem *x, size_t *most)
{
    const coll_traits *const t = traits_of(a->collective);
    const bool at_root = x->rank == a->root;
    return (unsigned)a->root < (unsigned)x->ranks &&
           ((t->direction == ROOT_TO_ALL && !at_root) ||
            decode_side(in, &a->send, t->personal ? x->ranks : 0, most)) &&
           ((t->direction == ALL_TO_ROOT && !at_root) ||
            decode_side(out, &a->receive, t->collects ? x->ranks : 0, most)) &&
           (*most ||
            only_pairs_know_sizes(a->collective)); /* or else the long way passes over it */
}

/* A third of ScaLAPACK's broadcasts on a thin grid. Nothing moves, whatever the type is like. */
ALWAYS_INLINE bool is_lone_bcast(const arguments *a, const context *x)
{
    return a->collective == BCAST && x->resolved.eager_below[BCAST] && x->blank.ranks == 1 &&
           !a->root && a->receive.count >= 0 && a->receive.type != MPI_DATATYPE_NULL;
}

/* Sets `code` only if the call fails. `e` is NULL unless the call is watched. */
ALWAYS_INLINE bool fast_call(const arguments *a, int *code, entry *e)
{
    const collective which = a->collective;
    const bool is_listed = traits_of(which)->uneven && has_eager_form(which) && !a->large;
    if (a->form != BLOCKING || is_neighborhood(which) || (traits_of(which)->uneven && !is_listed) ||
        job.declined)
        return false;
    context *const x = context_of(a->comm);
    if (!x || (!e && is_lone_bcast(a, x)))
        return x;
    const size_t eager_below = has_eager_form(which) ? x->resolved.eager_below[which] : 0;
    packed_call p = {.collective = which, .root = a->root, .unit = 1};
    listed_blocks in, out;
    if (is_listed ? eager_below <= EAGER_BYTES || !decode_listed(&in, &out, a, &x->blank, &p.bytes)
                  : which != BARRIER && !decode_packed(&p, a, &x->blank))
        return false;
    const bool is_eager = is_listed || (p.bytes < eager_below && eager_takes(&p));
    const resolved_call *const r =
        is_eager
            ? NULL
            : resolved_find(&x->resolved, (call_key){p.bytes, p.unit, which, p.root, p.in_place});
    if (!is_eager && !r)
        return false;
    if (e)
        fast_watch(e, x, a, p.bytes, r);
    const status outcome = is_listed  ? eager_run_listed(x->team, which, p.root, &in, &out)
                           : is_eager ? eager_run(x->team, &p)
                                      : fast_run(x, r, p);
    if (e && r && !r->script)
        shm_name_algorithm(&e->choice.method, x->team->blocking.latest_steps);
    if (e)
        accounts_end(e);
    if (outcome != STATUS_DONE)
        *code = raise_error(a->comm, which, error_class_of(outcome));
    return true;
}
