#include "host/hints.h"

#include "host/communicators.h"
#include "host/functions.h"
#include "host/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char prefix[] = "tutti_";

/* MPI has no way to take a key back. */
static bool read_value(collective which, const char *value, wish *result, refusal *why)
{
    *result = (wish){.kind = WISH_NONE};
    return !strcasecmp(value, "default") || wish_parse(which, value, result, why);
}

static bool read_keys(MPI_Info info, wish *wishes, refusal *why)
{
    int count = 0, found;
    if (info != MPI_INFO_NULL)
        PMPI_Info_get_nkeys(info, &count);
    for (int i = 0; i < count; i++) {
        char key[MPI_MAX_INFO_KEY + 1], value[MPI_MAX_INFO_VAL + 1];
        collective which;
        refusal cause;
        PMPI_Info_get_nthkey(info, i, key);
        if (strncasecmp(key, prefix, strlen(prefix)) != 0)
            continue;
#if MPI_VERSION >= 4
        PMPI_Info_get_string(info, key, &(int){sizeof value}, value, &found);
#else
        PMPI_Info_get(info, key, MPI_MAX_INFO_VAL, value, &found);
#endif
        if (!parse_collective(key + strlen(prefix), &which, &cause) ||
            !read_value(which, value, &wishes[which], &cause))
            return refuse(why, "info key %.40s=%.80s: %s", key, value, cause.text);
    }
    return true;
}

/* 0 for no wishes at all. */
static int64_t digest(const wish *wishes)
{
    uint64_t hash = 0;
    for (collective which = 0; which < COLLECTIVES; which++) {
        const method_text spelled = wish_format(&wishes[which]);
        for (const char *c = spelled.text; *c; c++)
            hash = (hash ^ (uint64_t)(*c + 256 * (int)which)) * 0x100000001b3u;
    }
    return (int64_t)(hash >> 1);
}

static bool all_agree(const context *x, const wish *wishes, bool read, refusal *why)
{
    const int64_t hash = digest(wishes);
    int64_t most[] = {hash, -hash, read ? -x->blank.ranks : -x->blank.rank};
    host.MPI_Allreduce(MPI_IN_PLACE, most, LENGTH(most), MPI_INT64_T, MPI_MAX, x->comm);
    const bool all_read = -most[2] == x->blank.ranks, same = most[0] == -most[1];
    if (-most[2] == x->blank.rank)
        complain("%s", why->text);
    else if (all_read && !same && x->blank.rank == 0)
        complain("the %s info keys must be the same on all ranks of a communicator", prefix);
    return all_read && same;
}

bool hints_are_given(MPI_Info info)
{
    int count = 0;
    if (info != MPI_INFO_NULL)
        PMPI_Info_get_nkeys(info, &count);
    for (int i = 0; i < count; i++) {
        char key[MPI_MAX_INFO_KEY + 1];
        PMPI_Info_get_nthkey(info, i, key);
        if (!strncasecmp(key, prefix, strlen(prefix)))
            return true;
    }
    return false;
}

int hints_apply(MPI_Comm comm, MPI_Info info)
{
    context *x = context_of(comm);
    if (!x)
        x = context_attach(comm);
    if (x->declined || x->blank.remote_ranks)
        return MPI_SUCCESS;
    wish wishes[COLLECTIVES] = {0};
    refusal why;
    if (x->can.hints)
        memcpy(wishes, x->can.hints, sizeof wishes);
    if (!all_agree(x, wishes, read_keys(info, wishes, &why), &why)) {
        PMPI_Comm_call_errhandler(comm, MPI_ERR_INFO_VALUE);
        return MPI_ERR_INFO_VALUE;
    }
    if (!x->can.hints && !digest(wishes))
        return MPI_SUCCESS;
    free((void *)x->can.hints);
    x->can.hints = memcpy(job_allocate(1, sizeof wishes), wishes, sizeof wishes);
    messenger_forget_repeats(&x->blocking);
    for (collective which = 0; which < COLLECTIVES; which++)
        x->brief_below[which] =
            (uint16_t)brief_limit(&job.settings, &x->can, which, x->blank.ranks);
    return MPI_SUCCESS;
}
