#include "host/messages.h"

#include "host/functions.h"
#include "host/job.h"
#include "host/pack.h"
#include "host/progress.h"

static MPI_Request request_from(transport_request handle)
{
    return (MPI_Request)handle;
}

static status posted(int error, MPI_Request request, MPI_Datatype type, transport_request *handle)
{
    free_byte_run(type);
    *handle = (transport_request)request;
    return error ? STATUS_TRANSPORT_FAILED : STATUS_DONE;
}

static status send_to(transport *t, int peer, const void *from, size_t bytes, bool synchronous,
                      transport_request *handle)
{
    const messenger *const m = (const messenger *)t;
    const address *const to = &m->peers[peer];
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Datatype type;
    const int count = byte_run(bytes, &type);
    const int error = (synchronous ? PMPI_Issend : PMPI_Isend)(
        from, count, type, to->world_rank, to->tag + m->tag_offset, job.world, &request);
    return posted(error, request, type, handle);
}

static status receive_from(transport *t, int peer, void *to, size_t bytes,
                           transport_request *handle)
{
    const messenger *const m = (const messenger *)t;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Datatype type;
    const int count = byte_run(bytes, &type);
    const int error = PMPI_Irecv(to, count, type, m->peers[peer].world_rank, m->tag + m->tag_offset,
                                 job.world, &request);
    return posted(error, request, type, handle);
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

void messenger_init(messenger *m, const address *peers, int peer_count, int tag, int tag_offset)
{
    *m = (messenger){
        {send_to, receive_from, test, abandon}, peers, peer_count, tag, tag_offset, NULL};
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
}
