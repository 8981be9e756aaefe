#include "mpi/dispatch/local.h"

#include "mpi/comm/topology.h"
#include "mpi/host/job.h"

bool local_calls_stay(context *x, collective which, form shape)
{
    const bool stay = !x->declined && !x->blank.remote_ranks && !serves_only_neighbors(x) &&
                      (shape == BLOCKING || progress_is_hooked()) &&
                      !may_prefer_host(&job.settings, &x->can, which);
    x->resolved.stay[shape] |= (uint32_t)stay << which;
    return stay;
}
