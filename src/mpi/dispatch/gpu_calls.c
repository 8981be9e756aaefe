#include "mpi/dispatch/gpu_calls.h"

#include "mpi/comm/communicators.h"
#include "mpi/host/functions.h"

/* From here on, a GPU-aware host's set-up pays. */
#define LONG_BYTES (64 * KiB)

enum { CALLS_BETWEEN_AGREEMENTS = 128 };

_Static_assert(COLLECTIVES <= 32, "a bit for each");

static bool is_agreement_due(uint64_t calls)
{
    return calls > 1 && (calls % CALLS_BETWEEN_AGREEMENTS == 0 || !(calls & (calls - 1)));
}

static bool has_gone_to_host(const context *x, collective which)
{
    return x->gpu_calls.on_host >> which & 1;
}

/* Some calls have no such meeting in their loops. In a program that was built for GPUs, those go
 * to the host unless they are known to be short. Sums stay, since Open MPI's nonblocking ones
 * crash.
 */
static bool cannot_agree(const context *x, collective which, form shape)
{
    return gpus.are_linked && !collective_reduces(which) && which != BARRIER &&
           (shape != BLOCKING || is_neighborhood(which) || x->blank.remote_ranks);
}

static bool all_know_size(const context *x, collective which)
{
    return has_agreed_size(which) && !is_neighborhood(which) && !x->blank.remote_ranks;
}

bool gpu_calls_may_stay(MPI_Comm comm, collective which, form shape, bool waits_for_all)
{
    context *const x = context_of(comm);
    if (!x || x->declined)
        return true;
    if (waits_for_all && !x->blank.remote_ranks && is_agreement_due(++x->gpu_calls.count))
        host.MPI_Allreduce(&x->gpu_calls.staged_long, &x->gpu_calls.on_host, 1, MPI_UINT32_T,
                           MPI_BOR, x->comm);
    return !has_gone_to_host(x, which) &&
           (!cannot_agree(x, which, shape) || all_know_size(x, which));
}

const char *gpu_calls_objection(context *x, const arguments *a, const invocation *v)
{
    const collective which = a->collective;
    const bool is_long = v && v->call.problem.bytes >= LONG_BYTES;
    if (v && v->bytes_on_gpu >= LONG_BYTES)
        x->gpu_calls.staged_long |= 1U << which;
    if (has_gone_to_host(x, which) &&
        (!collective_reduces(which) ||
         (is_long && a->form == BLOCKING && !job.settings.reproducible)))
        return "it has had long buffers on a GPU";
    return cannot_agree(x, which, a->form) && (is_long || !all_know_size(x, which))
               ? "its buffers may be long, and on a GPU (see TUTTI_GPU_BUFFERS)"
               : NULL;
}
