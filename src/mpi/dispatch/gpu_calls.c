#include "mpi/dispatch/gpu_calls.h"

#include "mpi/host/functions.h"

/* From here on, a GPU-aware host's set-up pays. */
#define LONG_BYTES (64 * KiB)

_Static_assert(COLLECTIVES <= 32, "a bit for each");

void gpu_calls_agree(context *x)
{
    if (!x->declined && !x->blank.remote_ranks)
        host.MPI_Allreduce(&x->gpu_calls.staged_long, &x->gpu_calls.on_host, 1, MPI_UINT32_T,
                           MPI_BOR, x->comm);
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
    return goes_for_its_size(x, a, is_long)
               ? "its buffers may be long, and on a GPU (see TUTTI_GPU_BUFFERS)"
               : NULL;
}
