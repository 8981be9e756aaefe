#include "mpi/request/fitting.h"

#include <string.h>

void narrow_places(buffer *places, size_t place_bytes, size_t used_bytes)
{
    places->place_bytes = place_bytes;
    places->used_bytes = used_bytes;
}

static size_t own_block(const size_t *starts, int rank)
{
    return starts[rank + 1] - starts[rank];
}

static bool swaps_blocks(const problem *x, const algorithm *a)
{
    return a == &ALLGATHERV_ring && x->ranks == 2;
}

status fit_to_plan(call *fitted, const call *given, const method *how)
{
    problem *const x = &fitted->problem;
    const ptrdiff_t spare = given->spare;
    *fitted = *given;
    if (x->in_starts && x->out_starts && !x->remote_ranks) {
        const size_t room = own_block(x->out_starts, x->rank);
        return room && own_block(x->in_starts, x->rank) > room ? STATUS_TRUNCATED : STATUS_DONE;
    }
    if (!spare)
        return STATUS_DONE;
    if (spare < 0 && !collective_has_root(x->collective))
        return STATUS_PENDING;
    if (x->own_bytes > (size_t)spare && swaps_blocks(x, how->algorithm))
        x->own_bytes -= (size_t)spare;
    else if (x->collective == ALLTOALL)
        narrow_places(&fitted->out, x->bytes + (size_t)spare, x->bytes);
    else
        x->in_place = spare < 0 || (x->collective != SCATTER && x->collective != SCATTERV);
    return spare < 0 ? STATUS_TRUNCATED : STATUS_DONE;
}

void load_fitted(const call *fitted, const call *given)
{
    const problem *const x = &given->problem;
    if (!fitted->problem.in_place || x->in_place || given->spare < 0)
        return;
    const size_t place = x->out_starts ? x->own_bytes : x->bytes;
    buffer_copy(&given->out, x->out_starts ? x->out_starts[x->rank] : (size_t)x->rank * place,
                &given->in, 0, place - (size_t)given->spare);
}

bool follows_senders(const problem *x, const algorithm *a)
{
    return !collective_reduces(x->collective) &&
           (x->remote_ranks || swaps_blocks(x, a) ||
            !strncmp(a->name, "linear", strlen("linear")) || !strcmp(a->name, "pairwise"));
}
