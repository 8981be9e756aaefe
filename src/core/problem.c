#include "core/problem.h"

#include <strings.h>

static const struct {
    const char *name;
    bool has_root, reduces;
} traits[COLLECTIVES] = {
    [BARRIER] = {"barrier", false, false},
    [BCAST] = {"bcast", true, false},
    [REDUCE] = {"reduce", true, true},
    [ALLREDUCE] = {"allreduce", false, true},
    [GATHER] = {"gather", true, false},
    [GATHERV] = {"gatherv", true, false},
    [SCATTER] = {"scatter", true, false},
    [SCATTERV] = {"scatterv", true, false},
    [ALLGATHER] = {"allgather", false, false},
    [ALLGATHERV] = {"allgatherv", false, false},
    [ALLTOALL] = {"alltoall", false, false},
    [ALLTOALLV] = {"alltoallv", false, false},
    [ALLTOALLW] = {"alltoallw", false, false},
    [REDUCE_SCATTER] = {"reduce_scatter", false, true},
    [REDUCE_SCATTER_BLOCK] = {"reduce_scatter_block", false, true},
    [SCAN] = {"scan", false, true},
    [EXSCAN] = {"exscan", false, true},
};

const char *collective_name(collective which)
{
    return traits[which].name;
}

collective collective_named(const char *name)
{
    collective which = 0;
    while (which < COLLECTIVES && strcasecmp(name, traits[which].name) != 0)
        which++;
    return which;
}

bool collective_has_root(collective which)
{
    return traits[which].has_root;
}

bool collective_reduces(collective which)
{
    return traits[which].reduces;
}

const char *form_name(form shape)
{
    static const char *const words[FORMS] = {"blocking", "nonblocking", "persistent"};
    return words[shape];
}
