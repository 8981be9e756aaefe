#include "mpi/comm/courier.h"

#include "mpi/host/errors.h"
#include "mpi/host/job.h"
#include "mpi/host/progress.h"

/* Only a pool that has run out comes here, so a search will do. */
static int world_rank_of(int index)
{
    int rank = job.homes[job.rank].node;
    while (job.homes[rank].node != job.homes[job.rank].node || job.homes[rank].local_rank != index)
        rank++;
    return rank;
}

static uintptr_t send(int to, int tag, const void *from, size_t bytes)
{
    MPI_Request request;
    return PMPI_Isend(from, (int)bytes, MPI_BYTE, world_rank_of(to), tag, job.world, &request)
               ? 0
               : (uintptr_t)request;
}

static uintptr_t receive(int from, int tag, void *to, size_t bytes)
{
    MPI_Request request;
    return PMPI_Irecv(to, (int)bytes, MPI_BYTE, world_rank_of(from), tag, job.world, &request)
               ? 0
               : (uintptr_t)request;
}

static status test(uintptr_t handle)
{
    MPI_Request request = (MPI_Request)handle;
    MPI_Status result;
    int ended, which;
    progress_test_some(1, &request, &ended, &which, &result);
    return ended ? status_of_code(result.MPI_ERROR) : STATUS_PENDING;
}

const courier host_courier = {send, receive, test};
