/* Which calls go to a GPU-aware host. It moves long blocks between GPUs faster than staging does,
 * but all ranks must go there alike, and each knows only where its own buffers lie.
 *
 * So a rank notes the collectives in which it has staged a long buffer, and the ranks pool those
 * notes now and then, in a call that waits for all of them anyway. */
#pragma once

#include "mpi/comm/context.h"
#include "mpi/datatype/invocation.h"

enum { CALLS_BETWEEN_AGREEMENTS = 128 };

void gpu_calls_agree(context *x);

ALWAYS_INLINE void gpu_calls_count(context *x, const arguments *a)
{
    const coll_traits *const t = traits_of(a->collective);
    const bool waits_for_all = a->form == BLOCKING && t->direction == ALL_TO_ALL &&
                               !is_neighborhood(a->collective) &&
                               (a->collective == BARRIER || only_pairs_know_sizes(a->collective) ||
                                (!t->uneven && a->receive.count > 0));
    const uint64_t calls = waits_for_all ? ++x->gpu_calls.count : 0;
    if (calls > 1 && (calls % CALLS_BETWEEN_AGREEMENTS == 0 || !(calls & (calls - 1))))
        gpu_calls_agree(x);
}

ALWAYS_INLINE bool has_gone_to_host(const context *x, collective which)
{
    return x->gpu_calls.on_host >> which & 1;
}

/* Some calls have no such meeting in their loops. In a program that was built for GPUs, those go
 * to the host unless they are known to be short. Sums stay, since Open MPI's nonblocking ones
 * crash. */
ALWAYS_INLINE bool goes_for_its_size(const context *x, const arguments *a, bool is_long)
{
    const collective which = a->collective;
    const bool has_one_group = !is_neighborhood(which) && !x->blank.remote_ranks;
    return !collective_reduces(which) && which != BARRIER &&
           (a->form != BLOCKING || !has_one_group) && gpus.are_linked &&
           (is_long || !has_agreed_size(which) || !has_one_group);
}

/* Once for each call, if gpus.matter. Returns whether the fast path may take it. */
ALWAYS_INLINE bool gpu_calls_admit(context *x, const arguments *a)
{
    if (gpus.host_is_aware) {
        gpu_calls_count(x, a);
        if (has_gone_to_host(x, a->collective) || goes_for_its_size(x, a, false))
            return false;
    }
    const coll_direction way = traits_of(a->collective)->direction;
    const bool is_member = !x->blank.remote_ranks && x->blank.rank != a->root;
    gpu_place unused;
    return ((way == ROOT_TO_ALL && is_member) || !is_on_gpu(a->send.address, &unused)) &&
           ((way == ALL_TO_ROOT && is_member) || !is_on_gpu(a->receive.address, &unused));
}

/* Why a call goes to the host, or NULL. It is asked before the call is described, with NULL, and
 * again afterwards. */
const char *gpu_calls_objection(context *x, const arguments *a, const invocation *v);
