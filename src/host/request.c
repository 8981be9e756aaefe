#include "host/request.h"

#include "host/errors.h"
#include "host/functions.h"
#include "host/job.h"

#include <search.h>
#include <stdlib.h>

/* The persistent requests by handle, under the progress lock. */
static void *persistent;
static atomic_size_t persistent_count;

request *request_create(context *x)
{
    request *const r = malloc(sizeof *r);
    if (!r)
        return NULL;
    context_retain(r->context = x);
    r->own_context = NULL;
    r->holds = (holds){0};
    r->invocation.holds = &r->holds;
    r->outcome = STATUS_DONE;
    r->freed = false;
    return r;
}

static void release(request *r)
{
    invocation_release(&r->invocation);
    holds_release(&r->holds);
    if (r->own_context)
        context_release(r->own_context);
    context_release(r->context);
}

void request_discard(request *r)
{
    release(r);
    free(r);
}

static bool advance(pending *p)
{
    request *const r = (request *)p;
    return (r->outcome = work_advance(&r->work)) != STATUS_PENDING;
}

static void begin(request *r)
{
    invocation_load(&r->invocation);
    r->outcome = work_start(&r->work);
}

static void conclude(const request *r)
{
    if (r->outcome == STATUS_DONE)
        invocation_store(&r->invocation);
    accounts_end(&r->entry);
}

/* The host knows no communicator for such a request, and would call another's handler. */
static void raise_failure(const request *r)
{
    if (r->outcome != STATUS_DONE)
        raise_error(r->context->comm == MPI_COMM_NULL ? MPI_COMM_WORLD : r->context->comm,
                    r->entry.collective, error_class_of(r->outcome));
}

/* ---- Nonblocking ---- */

static int query(void *state, MPI_Status *result)
{
    const request *const r = state;
    PMPI_Status_set_elements(result, MPI_BYTE, 0);
    PMPI_Status_set_cancelled(result, 0);
    result->MPI_SOURCE = MPI_ANY_SOURCE;
    result->MPI_TAG = MPI_ANY_TAG;
    return error_class_of(r->outcome);
}

/* Freeing a pending collective is an error, but MPICH then calls this at once. */
static int forget(void *state)
{
    request *const r = state;
    if (atomic_exchange(&r->freed, true))
        free(r);
    return MPI_SUCCESS;
}

static int ignore_cancel(void *state, int complete)
{
    (void)state, (void)complete;
    return MPI_SUCCESS;
}

static void finish_nonblocking(pending *p)
{
    request *const r = (request *)p;
    MPI_Request handle = r->handle;
    conclude(r);
    raise_failure(r);
    work_destroy(&r->work);
    release(r);
    forget(r);
    PMPI_Grequest_complete(handle);
}

static int issue_nonblocking(request *r, MPI_Request *handle)
{
    begin(r);
    if (r->outcome == STATUS_PENDING) {
        if (PMPI_Grequest_start(query, forget, ignore_cancel, r, handle) != MPI_SUCCESS)
            abort_job("the host MPI could not make a request");
        r->handle = *handle;
        r->pending = (pending){advance, finish_nonblocking, NULL};
        progress_add(&r->pending);
        return MPI_SUCCESS;
    }
    const int error = error_class_of(r->outcome);
    conclude(r);
    work_destroy(&r->work);
    request_discard(r);
    /* The cheapest request that is already complete. */
    return error ? error : PMPI_Isend(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, job.self, handle);
}

/* ---- Persistent ---- */

static int compare_handles(const void *left, const void *right)
{
    const uintptr_t a = (uintptr_t)((const request *)left)->handle;
    const uintptr_t b = (uintptr_t)((const request *)right)->handle;
    return (a > b) - (a < b);
}

static void destroy_persistent(request *r)
{
    work_destroy(&r->work);
    request_discard(r);
}

/* A failure is a byte too many for the receive, so that the wait fails. */
static void finish_persistent(pending *p)
{
    request *const r = (request *)p;
    MPI_Request send;
    conclude(r);
    raise_failure(r);
    if (PMPI_Isend("", r->outcome != STATUS_DONE, MPI_BYTE, 0, r->own_context->tag, job.self,
                   &send))
        abort_job("the host MPI could not complete a request");
    host.MPI_Request_free(&send);
    if (r->freed)
        destroy_persistent(r);
}

static int issue_persistent(request *r, MPI_Request *handle)
{
    ASSUME(r->own_context);
    int error = PMPI_Recv_init(NULL, 0, MPI_BYTE, 0, r->own_context->tag, job.self, &r->handle);
    if (!error && !tsearch(r, &persistent, compare_handles)) {
        host.MPI_Request_free(&r->handle);
        error = MPI_ERR_NO_MEM;
    }
    if (error) {
        destroy_persistent(r);
        return error;
    }
    persistent_count++;
    r->pending = (pending){advance, finish_persistent, NULL};
    *handle = r->handle;
    return MPI_SUCCESS;
}

int request_issue(request *r, const entry *e, MPI_Request *handle)
{
    r->entry = *e;
    progress_lock();
    int error = MPI_ERR_NO_MEM;
    if (r->holds.failed || !work_create(&r->work, r->own_context ? r->own_context : r->context,
                                        &r->invocation.call, &e->choice, e->form))
        request_discard(r);
    else
        error = e->form == PERSISTENT ? issue_persistent(r, handle) : issue_nonblocking(r, handle);
    progress_unlock();
    return error;
}

bool requests_are_all_the_hosts(void)
{
    return !persistent_count;
}

/* Returns with the progress lock if the request is Tutti's. */
static request *lock_persistent(const MPI_Request *handle)
{
    if (requests_are_all_the_hosts() || !handle)
        return NULL;
    request key;
    key.handle = *handle;
    progress_lock();
    request *const *const found = tfind(&key, &persistent, compare_handles);
    if (!found)
        progress_unlock();
    return found ? *found : NULL;
}

int request_start(MPI_Request *handle)
{
    request *const r = lock_persistent(handle);
    if (!r)
        return host.MPI_Start(handle);
    if (job.declined) /* a session's communicator outlives MPI_Finalize, but Tutti does not */
        abort_job(
            "a persistent collective that was made before MPI_Finalize cannot start after it");
    int error = MPI_ERR_REQUEST;
    if (r->outcome != STATUS_PENDING && !(error = host.MPI_Start(handle))) {
        accounts_begin(&r->entry);
        begin(r);
        if (r->outcome == STATUS_PENDING)
            progress_add(&r->pending);
        else
            finish_persistent(&r->pending);
    }
    progress_unlock();
    return error ? raise_error(MPI_COMM_WORLD, r->entry.collective, error) : MPI_SUCCESS;
}

int request_free(MPI_Request *handle)
{
    request *const r = lock_persistent(handle);
    if (r) {
        tdelete(r, &persistent, compare_handles);
        persistent_count--;
        r->freed = true;
        if (r->outcome != STATUS_PENDING && !job.declined)
            destroy_persistent(r);
        progress_unlock();
    }
    return host.MPI_Request_free(handle);
}
