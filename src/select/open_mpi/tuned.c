#include "select/open_mpi/tuned.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

collective tuned_collective(size_t number)
{
    static const collective numbered[] = {
        ALLGATHER, ALLGATHERV, ALLREDUCE, ALLTOALL, ALLTOALLV, ALLTOALLW,      BARRIER,
        BCAST,     EXSCAN,     GATHER,    GATHERV,  REDUCE,    REDUCE_SCATTER, REDUCE_SCATTER_BLOCK,
        SCAN,      SCATTER,    SCATTERV};
    return number < LENGTH(numbered) ? numbered[number] : COLLECTIVES;
}

/* By number, from 1. */
enum { MOST_NAMES = 9 };
static const char *const names[COLLECTIVES][MOST_NAMES] = {
    [BARRIER] = {"linear", "double_ring", "recursive_doubling", "bruck", "two_proc", "tree"},
    [BCAST] = {"basic_linear", "chain", "pipeline", "split_binary_tree", "binary_tree", "binomial",
               "knomial", "scatter_allgather", "scatter_allgather_ring"},
    [REDUCE] = {"linear", "chain", "pipeline", "binary", "binomial", "in-order_binary",
                "rabenseifner", "knomial"},
    [ALLREDUCE] = {"basic_linear", "nonoverlapping", "recursive_doubling", "ring", "segmented_ring",
                   "rabenseifner", "allgather_reduce"},
    [GATHER] = {"basic_linear", "binomial", "linear_sync"},
    [SCATTER] = {"basic_linear", "binomial", "linear_nb"},
    [ALLGATHER] = {"linear", "bruck", "recursive_doubling", "ring", "neighbor", "two_proc",
                   "sparbit", "direct-messaging"},
    [ALLGATHERV] = {"default", "bruck", "ring", "neighbor", "two_proc", "sparbit"},
    [ALLTOALL] = {"linear", "pairwise", "modified_bruck", "linear_sync", "two_proc"},
    [ALLTOALLV] = {"basic_linear", "pairwise"},
    [REDUCE_SCATTER] = {"non-overlapping", "recursive_halving", "ring", "butterfly"},
    [REDUCE_SCATTER_BLOCK] = {"basic_linear", "recursive_doubling", "recursive_halving",
                              "butterfly"},
    [SCAN] = {"linear", "recursive_doubling"},
    [EXSCAN] = {"linear", "recursive_doubling"},
};

int tuned_algorithm(collective which, const char *text)
{
    char *end;
    const long number = strtol(text, &end, 10);
    const bool is_number = *text && !*end;
    if ((is_number && number == 0) || !strcasecmp(text, "ignore"))
        return 0;
    if (which == ALLGATHER && !strcasecmp(text, "bruck-k-fanout")) /* since Open MPI 6 */
        text = "bruck";
    for (int i = 0; i < MOST_NAMES && names[which][i]; i++)
        if (is_number ? number == i + 1 : !strcasecmp(text, names[which][i]))
            return i + 1;
    return -1;
}

static void set(method *how, parameter which, size_t value)
{
    const parameter_range *const range = &parameter_ranges[which];
    if (algorithm_takes(how->algorithm, which))
        how->value[which] = smaller(larger(value, range->least), range->most);
}

preference tuned_preference(collective which, int number, tuned_parameters given,
                            const tuned_constants *all)
{
    const algorithm *const a = algorithm_numbered(which, number);
    if (!number)
        return (preference){.kind = PREFERENCE_NONE};
    if (!a || (a == &ALLGATHER_bruck && all->major_version >= 6 && given.fanout > 2))
        return (preference){.kind = PREFERENCE_HOST};
    preference w = {PREFERENCE_METHOD, method_of(a)};
    set(&w.method, PARAMETER_SEGMENT, given.segment);
    set(&w.method, PARAMETER_FANOUT, given.fanout);
    set(&w.method, PARAMETER_WINDOW, given.requests ? given.requests : SIZE_MAX);
    if (which == BCAST)
        set(&w.method, PARAMETER_RADIX, all->bcast_radix);
    else if (which == REDUCE || which == ALLREDUCE)
        set(&w.method, PARAMETER_RADIX, given.fanout);
    return w;
}
