#include "mpi/comm/hints.h"

#include "mpi/comm/communicators.h"
#include "mpi/host/functions.h"
#include "mpi/host/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char prefix[] = "tutti_";

/* MPI has no way to take a key back. */
static bool read_value(collective which, const char *value, preference *result, error_text *why)
{
    *result = (preference){.kind = PREFERENCE_NONE};
    return !strcasecmp(value, "default") || preference_parse(which, value, result, why);
}

static bool read_keys(MPI_Info info, preference *preferences, error_text *why)
{
    int count = 0, found;
    if (info != MPI_INFO_NULL)
        PMPI_Info_get_nkeys(info, &count);
    for (int i = 0; i < count; i++) {
        char key[MPI_MAX_INFO_KEY + 1], value[MPI_MAX_INFO_VAL + 1];
        collective which;
        error_text cause;
        PMPI_Info_get_nthkey(info, i, key);
        if (strncasecmp(key, prefix, strlen(prefix)) != 0)
            continue;
#if MPI_VERSION >= 4
        PMPI_Info_get_string(info, key, &(int){sizeof value}, value, &found);
#else
        PMPI_Info_get(info, key, MPI_MAX_INFO_VAL, value, &found);
#endif
        if (!parse_collective(key + strlen(prefix), &which, &cause) ||
            !read_value(which, value, &preferences[which], &cause))
            return set_error(why, "info key %.40s=%.80s: %s", key, value, cause.text);
    }
    return true;
}

/* 0 for no preferences at all. */
static int64_t digest(const preference *preferences)
{
    uint64_t hash = 0;
    for (collective which = 0; which < COLLECTIVES; which++) {
        const method_text spelled = preference_format(&preferences[which]);
        for (const char *c = spelled.text; *c; c++)
            hash = (hash ^ (uint64_t)(*c + 256 * (int)which)) * 0x100000001b3u;
    }
    return (int64_t)(hash >> 1);
}

static bool all_agree(const context *x, const preference *preferences, bool read, error_text *why)
{
    const int64_t hash = digest(preferences);
    int64_t most[] = {hash, -hash, read ? -x->blank.ranks : -x->blank.rank};
    host.MPI_Allreduce(MPI_IN_PLACE, most, LENGTH(most), MPI_INT64_T, MPI_MAX, x->comm);
    const bool all_read = -most[2] == x->blank.ranks, same = most[0] == -most[1];
    if (-most[2] == x->blank.rank)
        log_line("%s", why->text);
    else if (all_read && !same && x->blank.rank == 0)
        log_line("the %s info keys must be the same on all ranks of a communicator", prefix);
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
    if (!x && !job.by_session)
        x = context_attach(comm);
    if (!x || x->declined || x->blank.remote_ranks)
        return MPI_SUCCESS;
    preference preferences[COLLECTIVES] = {0};
    error_text why;
    if (x->can.hints)
        memcpy(preferences, x->can.hints, sizeof preferences);
    if (!all_agree(x, preferences, read_keys(info, preferences, &why), &why)) {
        PMPI_Comm_call_errhandler(comm, MPI_ERR_INFO_VALUE);
        return MPI_ERR_INFO_VALUE;
    }
    if (!x->can.hints && !digest(preferences))
        return MPI_SUCCESS;
    free((void *)x->can.hints);
    x->can.hints = memcpy(job_allocate(1, sizeof preferences), preferences, sizeof preferences);
    resolved_forget(&x->resolved);
    return MPI_SUCCESS;
}
