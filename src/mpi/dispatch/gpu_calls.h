/* Which calls go to a GPU-aware host. It moves long blocks between GPUs faster than staging does,
 * but all ranks must go there alike, and each knows only where its own buffers lie.
 *
 * So a rank notes the collectives in which it has staged a long buffer, and the ranks pool those
 * notes now and then, in a call that waits for all of them anyway. */
#pragma once

#include "mpi/comm/context.h"
#include "mpi/datatype/invocation.h"

/* For a GPU-aware host: counts the call, and says whether Tutti keeps it if it is short. */
bool gpu_calls_may_stay(MPI_Comm comm, collective which, form shape, bool waits_for_all);

/* Once for each call, if gpus.matter. Returns whether the fast path may take it. */
ALWAYS_INLINE bool gpu_calls_admit(const arguments *a)
{
    const coll_traits *const t = traits_of(a->collective);
    const bool waits_for_all = a->form == BLOCKING && t->direction == ALL_TO_ALL &&
                               !is_neighborhood(a->collective) &&
                               (a->collective == BARRIER || only_pairs_know_sizes(a->collective) ||
                                (!t->uneven && a->receive.count > 0));
    return (!gpus.host_is_aware ||
            gpu_calls_may_stay(a->comm, a->collective, a->form, waits_for_all)) &&
           !gpu_place_of(a->send.address).driver && !gpu_place_of(a->receive.address).driver;
}

/* Why a call goes to the host, or NULL. It is asked before the call is described, with NULL, and
 * again afterwards. */
const char *gpu_calls_objection(context *x, const arguments *a, const invocation *v);
