#include "host/messages.h"

#include "host/functions.h"
#include "host/job.h"
#include "host/pack.h"
#include "host/progress.h"
#include "host/repeat.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdlib.h>

static MPI_Request request_from(transport_request handle)
{
    return (MPI_Request)handle;
}

static status status_of(int error)
{
    return error ? STATUS_TRANSPORT_FAILED : STATUS_DONE;
}

static status wait_for(transport *t, transport_request *handle)
{
    MPI_Request request = request_from(*handle);
    *handle = 0;
    if (!((const messenger *)t)->must_yield)
        return status_of(PMPI_Wait(&request, MPI_STATUS_IGNORE));
    int ended = 0, error;
    while (!(error = PMPI_Test(&request, &ended, MPI_STATUS_IGNORE)) && !ended)
        sched_yield();
    return status_of(error);
}

static status posted(transport *t, int error, MPI_Request request, MPI_Datatype type,
                     transport_request *handle)
{
    free_byte_run(type);
    transport_request own = (transport_request)request;
    if (handle)
        *handle = own;
    return handle || error ? status_of(error) : wait_for(t, &own);
}

/* The host's blocking calls are its quickest. */
static bool host_may_block(const messenger *m, size_t bytes, const transport_request *handle)
{
    return !handle && !m->must_yield && bytes <= INT_MAX;
}

static status send_to(transport *t, int peer, const void *from, size_t bytes, bool synchronous,
                      transport_request *handle)
{
    const messenger *const m = (const messenger *)t;
    const int rank = m->peers[peer].world_rank, tag = m->peers[peer].tag + m->tag_offset;
    if (host_may_block(m, bytes, handle) && !synchronous)
        return status_of(PMPI_Send(from, (int)bytes, MPI_BYTE, rank, tag, job.world));
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Datatype type;
    const int count = byte_run(bytes, &type);
    const int error =
        (synchronous ? PMPI_Issend : PMPI_Isend)(from, count, type, rank, tag, job.world, &request);
    return posted(t, error, request, type, handle);
}

static status receive_from(transport *t, int peer, void *to, size_t bytes,
                           transport_request *handle)
{
    const messenger *const m = (const messenger *)t;
    const int rank = m->peers[peer].world_rank, tag = m->tag + m->tag_offset;
    if (host_may_block(m, bytes, handle))
        return status_of(
            PMPI_Recv(to, (int)bytes, MPI_BYTE, rank, tag, job.world, MPI_STATUS_IGNORE));
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Datatype type;
    const int count = byte_run(bytes, &type);
    const int error = PMPI_Irecv(to, count, type, rank, tag, job.world, &request);
    return posted(t, error, request, type, handle);
}

static status test(transport *t, transport_request *handles, size_t count)
{
    (void)t;
    enum { BATCH = 256 };
    bool well = true;
    for (size_t done = 0; done < count; done += BATCH) {
        MPI_Request requests[BATCH];
        int ended[BATCH], ended_count;
        const size_t batch = smaller(BATCH, count - done);
        for (size_t i = 0; i < batch; i++)
            requests[i] = request_from(handles[done + i]);
        well &= progress_test_some((int)batch, requests, &ended_count, ended) == MPI_SUCCESS;
        for (int i = 0; i < ended_count; i++)
            handles[done + (size_t)ended[i]] = 0;
    }
    return well ? STATUS_DONE : STATUS_TRANSPORT_FAILED;
}

static void abandon(transport *t, transport_request handle)
{
    (void)t;
    MPI_Request request = request_from(handle);
    PMPI_Cancel(&request);
    host.MPI_Request_free(&request);
}

/* Open MPI's progress loop may be set to yield. A second yield would cost another turn of the
 * scheduler. */
static bool host_yields(void)
{
    const bool *const setting = dlsym(RTLD_NEXT, "opal_progress_yield_when_idle");
    return setting && *setting;
}

void messenger_init(messenger *m, const address *peers, int peer_count, int tag, int tag_offset)
{
    *m = (messenger){.transport = {send_to, receive_from, test, wait_for, abandon},
                     .peers = peers,
                     .peer_count = peer_count,
                     .tag = tag,
                     .tag_offset = tag_offset,
                     .must_yield = job.node.crowded && !host_yields()};
}

void messenger_idle(const messenger *m)
{
    if (m->must_yield)
        sched_yield();
}

runner *messenger_runner(messenger *m)
{
    if (!m->runner)
        m->runner = runner_create(&m->transport, m->peer_count);
    return m->runner;
}

void messenger_free(messenger *m)
{
    if (m->runner)
        runner_destroy(m->runner);
    repeats_forget(m);
}
