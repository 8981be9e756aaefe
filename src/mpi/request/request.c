#include "mpi/request/request.h"

#include "mpi/host/errors.h"
#include "mpi/host/functions.h"
#include "mpi/host/job.h"
#include "mpi/request/meeting.h"

#include <stdlib.h>

enum { HANDLE_BITS = 12, MOST_SPARE = 256 };

/* All under pending_lock. A spare request keeps its handle. */
static LIST_HEAD(request_list, request) by_handle[1 << HANDLE_BITS], spare;
static size_t spare_count;
static atomic_size_t started_count, persistent_count;

static struct request_list *bucket_of(MPI_Request handle)
{
    return &by_handle[hash_bits((uintptr_t)handle, HANDLE_BITS)];
}

static request *find(MPI_Request handle)
{
    pending_lock();
    request *r = LIST_FIRST(bucket_of(handle));
    while (r && r->handle != handle)
        r = LIST_NEXT(r, by_handle);
    pending_unlock();
    return r;
}

/* Open MPI's Fortran bindings write into a persistent collective's request as if it were their own
 * kind, and count on it to free their arrays, which it does if it has a derived type. */
static bool needs_collective_handle(const arguments *a)
{
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5
    return a->form == PERSISTENT && traits_of(a->collective)->uneven;
#else
    (void)a;
    return false;
#endif
}

static int make_handle(bool is_collective, MPI_Request *handle)
{
    if (!is_collective)
        return PMPI_Recv_init(NULL, 0, MPI_BYTE, 0, JOB_TAG, job.self, handle);
    static char unused[2];
    MPI_Datatype type;
    PMPI_Type_contiguous(1, MPI_BYTE, &type);
    PMPI_Type_commit(&type);
    progress_lock(); /* collectives on one communicator must not overlap */
    const int code = host.PERSISTENT_NAME(Allgather)(unused, 1, type, unused + 1, 1, type, job.self,
                                                     MPI_INFO_NULL, handle);
    progress_unlock();
    host.MPI_Type_free(&type);
    return code;
}

static request *take_spare(void)
{
    pending_lock();
    request *const r = LIST_FIRST(&spare);
    if (r) {
        LIST_REMOVE(r, spare);
        spare_count--;
    }
    pending_unlock();
    return r;
}

static request *make_request(bool has_collective_handle)
{
    request *const r = malloc(sizeof *r);
    if (!r || make_handle(has_collective_handle, &r->handle) != MPI_SUCCESS) {
        free(r);
        return NULL;
    }
    atomic_init(&r->state, INACTIVE);
    r->own_context = NULL;
    r->has_collective_handle = has_collective_handle;
    pending_lock();
    LIST_INSERT_HEAD(bucket_of(r->handle), r, by_handle);
    pending_unlock();
    return r;
}

request *request_create(context *x, const arguments *a)
{
    request *r = needs_collective_handle(a) ? NULL : take_spare();
    if (!r && !(r = make_request(needs_collective_handle(a))))
        return NULL;
    context_retain(r->context = x);
    r->references = (references){0};
    r->invocation.references = &r->references;
    r->work.is_created = false;
    r->is_described = true;
    return r;
}

static void put_away(request *r, bool keeps)
{
    pending_lock();
    if ((keeps &= spare_count < MOST_SPARE)) {
        LIST_INSERT_HEAD(&spare, r, spare);
        spare_count++;
    } else {
        LIST_REMOVE(r, by_handle);
    }
    pending_unlock();
    if (!keeps) {
        host.MPI_Request_free(&r->handle);
        free(r);
    }
}

/* Letting go of a datatype may run the program's callbacks. */
void request_discard(request *r)
{
    context *const own = r->own_context;
    work_destroy(&r->work);
    if (r->is_described) {
        invocation_release(&r->invocation);
        references_release(&r->references);
    }
    if (own) {
        context_release(own);
        persistent_count--;
    }
    context_release(r->context);
    r->own_context = NULL;
    put_away(r, !r->has_collective_handle);
}

/* Without threads, a plain sum will do. */
static void count_started(size_t change)
{
    if (job.threaded)
        started_count += change;
    else
        atomic_store_explicit(&started_count, started_count + change, memory_order_relaxed);
}

static void deactivate(request *r)
{
    atomic_store_explicit(&r->state, INACTIVE, memory_order_relaxed);
    count_started(SIZE_MAX);
}

static void ended(work *w, status outcome)
{
    request *const r = (request *)w;
    if ((r->outcome = outcome) == STATUS_DONE && r->is_described)
        invocation_store(&r->invocation);
    accounts_end(&r->entry);
    if (!job.threaded && r->state == ACTIVE) {
        atomic_store_explicit(&r->state, COMPLETE, memory_order_relaxed);
    } else if (atomic_exchange(&r->state, COMPLETE) == ABANDONED) {
        deactivate(r);
        request_discard(r);
    }
}

static void begin(request *r)
{
    atomic_store_explicit(&r->state, ACTIVE, memory_order_relaxed);
    count_started(1);
    if (r->is_described)
        invocation_load(&r->invocation);
    work_start(&r->work);
}

int request_issue(request *r, const entry *e, MPI_Request *handle)
{
    const algorithm *const a = e->choice.method.algorithm;
    const path needed = a->uses_envelopes && a->by_node ? PATH_NODE : e->choice.path;
    r->entry = *e;
    if (e->form == PERSISTENT && !r->references.failed &&
        (r->own_context = context_open_later(r->context, e->collective, needed))) {
        persistent_count++;
        accounts_persist(&r->entry, r->own_context);
    } else if (e->form == PERSISTENT || r->references.failed) {
        request_discard(r);
        return MPI_ERR_NO_MEM;
    }
    work_init(&r->work, r->own_context ? r->own_context : r->context, &r->invocation.call,
              &r->entry.choice, ended);
    *handle = r->handle;
    if (e->form == NONBLOCKING)
        begin(r);
    return MPI_SUCCESS;
}

void request_issue_eager(request *r, collective which, const entry *e, MPI_Request *handle)
{
    if (e)
        r->entry = *e;
    r->entry.collective = which;
    r->entry.choice.path = PATH_NODE;
    r->entry.choice.method.adapts = false;
    work_init_eager(&r->work, r->context, which, &r->entry.choice, ended);
    *handle = r->handle;
    begin(r);
}

bool request_make_ended(context *x, MPI_Request *handle)
{
    request *const r = request_create(x, &(arguments){.form = NONBLOCKING});
    if (!r)
        return false;
    r->is_described = false;
    r->outcome = STATUS_DONE;
    count_started(1);
    atomic_store_explicit(&r->state, COMPLETE, memory_order_relaxed);
    *handle = r->handle;
    return true;
}

bool requests_are_started(void)
{
    return atomic_load_explicit(&started_count, memory_order_relaxed);
}

request *request_if_started(MPI_Request handle)
{
    request *const r = find(handle);
    return r && r->state != INACTIVE ? r : NULL;
}

/* The program may have freed the communicator. */
static int raise_at(const request *r, int error_class)
{
    return raise_error(r->context->comm == MPI_COMM_NULL ? job_default_comm() : r->context->comm,
                       r->entry.collective, error_class);
}

int request_retire(request *r, MPI_Request *handle)
{
    const bool is_persistent = r->own_context;
    deactivate(r);
    if (!is_persistent)
        *handle = MPI_REQUEST_NULL;
    const int code =
        r->outcome == STATUS_DONE ? MPI_SUCCESS : raise_at(r, error_class_of(r->outcome));
    if (!is_persistent)
        request_discard(r);
    return code;
}

bool requests_are_all_the_hosts(void)
{
    return !persistent_count && !requests_are_started();
}

static request *find_own(const MPI_Request *handle)
{
    return requests_are_all_the_hosts() || !handle ? NULL : find(*handle);
}

int request_start(MPI_Request *handle)
{
    request *const r = find_own(handle);
    if (!r)
        return host.MPI_Start(handle);
    if (!r->own_context || r->state == ACTIVE)
        return raise_at(r, MPI_ERR_REQUEST);
    if (r->state == COMPLETE)
        deactivate(r);
    if (!r->own_context->is_ready)
        context_advance(r->context);
    accounts_begin(&r->entry);
    begin(r);
    return MPI_SUCCESS;
}

/* Freeing an active collective is an error, but it still ends. */
int request_free(MPI_Request *handle)
{
    request *const r = find_own(handle);
    if (!r)
        return host.MPI_Request_free(handle);
    *handle = MPI_REQUEST_NULL;
    request_state state = ACTIVE;
    if (atomic_compare_exchange_strong(&r->state, &state, ABANDONED))
        return MPI_SUCCESS;
    if (state == COMPLETE)
        deactivate(r);
    request_discard(r);
    return MPI_SUCCESS;
}

/* Those that the program has left are the host's from here on. */
void requests_stop(void)
{
    for (request *r; (r = take_spare());)
        put_away(r, false);
    started_count = persistent_count = 0;
}
