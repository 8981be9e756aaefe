#include "mpi/request/completion.h"

#include "mpi/host/functions.h"
#include "mpi/host/job.h"
#include "mpi/request/request.h"

#ifdef HAS_STATUS_ARRAYS
#define HOST(how, test, look) ((how) == LOOK ? (look) : (test))
#else
#define HOST(how, test, look) (test)
#endif

bool completion_is_needed(int count, const MPI_Request *handles)
{
    const bool has_own = requests_are_started() && handles;
    for (int i = 0; has_own && i < count; i++)
        if (request_if_started(handles[i]))
            return true;
#ifndef OPEN_MPI /* not every test reaches a hook */
    progress_nudge();
#endif
    return has_own && count > 0 && progress_needs_polling();
}

static bool is_complete(const request *r)
{
    return r->state == COMPLETE;
}

static bool test_own(request *r)
{
    if (!is_complete(r))
        work_advance(&r->work);
    return is_complete(r);
}

static void wait_for_own(request *r)
{
    for (unsigned turns = 0; !is_complete(r) && (work_await(&r->work), !is_complete(r));)
        node_idle(&job.node, &turns);
}

/* An inactive request has the empty status that a collective should have. */
static int conclude(completion how, request *r, MPI_Request *handle, MPI_Status *result)
{
    if (result != MPI_STATUS_IGNORE)
        host.MPI_Wait(handle, result);
    return how == LOOK ? MPI_SUCCESS : request_retire(r, handle);
}

static MPI_Status *status_at(MPI_Status *results, int i)
{
    return results == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &results[i];
}

/* Once one request of many has failed, every status says how its own went. */
static int note_error(int code, int error, MPI_Status *results, int i, int count)
{
    for (int k = 0; error && !code && results != MPI_STATUSES_IGNORE && k < count; k++)
        results[k].MPI_ERROR = MPI_SUCCESS;
    if ((error || code) && results != MPI_STATUSES_IGNORE)
        results[i].MPI_ERROR = error;
    return error && !code ? MPI_ERR_IN_STATUS : code;
}

int complete_one(completion how, MPI_Request *handle, int *done, MPI_Status *result)
{
    request *const r = request_if_started(*handle);
    int which;
    if (!r)
        return complete_any(how, 1, handle, &which, done, result);
    if (how == WAIT)
        wait_for_own(r);
    else if (!test_own(r))
        progress_poll();
    if (how != WAIT && !(*done = is_complete(r)))
        return MPI_SUCCESS;
    return conclude(how, r, handle, result);
}

int complete_all(completion how, int count, MPI_Request *handles, int *done, MPI_Status *results)
{
    int all = true, code = MPI_SUCCESS;
    for (int i = 0; all && i < count; i++) {
        request *const r = request_if_started(handles[i]);
        if (r && how == WAIT)
            wait_for_own(r);
        all = !r || test_own(r);
    }
    if (!all || progress_needs_polling())
        progress_poll();
    if (how == WAIT && !progress_needs_polling())
        code = host.MPI_Waitall(count, handles, results);
    else if (all)
        while (!(code = HOST(how, host.MPI_Testall(count, handles, &all, results),
                             host.MPI_Request_get_status_all(count, handles, &all, results))) &&
               !all && how == WAIT)
            progress_poll();
    if (how != WAIT)
        *done = all;
    for (int i = 0; (all || how == WAIT) && how != LOOK && i < count; i++) {
        request *const r = request_if_started(handles[i]);
        if (r)
            code = note_error(code, request_retire(r, &handles[i]), results, i, count);
    }
    return code;
}

/* The first of Tutti's requests from `first` on that is complete, or `count`. */
static int find_complete(int first, int count, const MPI_Request *handles, bool *has_active)
{
    for (int i = first; i < count; i++) {
        request *const r = request_if_started(handles[i]);
        if (r && test_own(r))
            return i;
        *has_active |= r != NULL;
    }
    return count;
}

/* The host's test polls only if it has an active request of its own. */
static void pass_turn(completion how, unsigned *turns)
{
    if (how == WAIT)
        node_idle(&job.node, turns);
    else
        progress_poll();
}

int complete_any(completion how, int count, MPI_Request *handles, int *which, int *done,
                 MPI_Status *result)
{
    int code = MPI_SUCCESS, found = false;
    for (unsigned turns = 0; !code && !found && (how == WAIT || !turns); turns += how != WAIT) {
        bool has_active = false;
        const int own = find_complete(0, count, handles, &has_active);
        if ((found = own < count))
            code = conclude(how, request_if_started(handles[ *which = own]), &handles[own], result);
        else if (how == LOOK && count == 1 && !has_active)
            code = host.MPI_Request_get_status(*handles, &found, result);
        else
            code = HOST(how, host.MPI_Testany(count, handles, which, &found, result),
                        host.MPI_Request_get_status_any(count, handles, which, &found, result));
        if (!(found &= own < count || !has_active || *which != MPI_UNDEFINED))
            pass_turn(how, &turns);
    }
    if (how != WAIT)
        *done = found;
    return code;
}

int complete_some(completion how, int count, MPI_Request *handles, int *ended, int *which,
                  MPI_Status *results)
{
    for (unsigned turns = 0;; pass_turn(how, &turns)) {
        int code = HOST(how, host.MPI_Testsome(count, handles, ended, which, results),
                        host.MPI_Request_get_status_some(count, handles, ended, which, results));
        const bool host_has_active = *ended != MPI_UNDEFINED;
        bool has_active = false;
        *ended = host_has_active ? *ended : 0;
        for (int i = 0; (i = find_complete(i, count, handles, &has_active)) < count; i++) {
            const int error = conclude(how, request_if_started(handles[i]), &handles[i],
                                       status_at(results, *ended));
            code = note_error(code, error, results, *ended, *ended);
            which[(*ended)++] = i;
        }
        if (!*ended && !has_active && !host_has_active)
            *ended = MPI_UNDEFINED;
        if (code || *ended || (how != WAIT && turns++))
            return code;
    }
}
