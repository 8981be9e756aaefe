/* Preloaded after Tutti, it counts the allgathers that reach the host. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

static int calls;

int PMPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    __typeof__(&PMPI_Allgather) hosts;
    *(void **)&hosts = dlsym(RTLD_NEXT, "PMPI_Allgather");
    calls++;
    return hosts(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

__attribute__((alias("PMPI_Allgather"))) __typeof__(PMPI_Allgather) MPI_Allgather;

__attribute__((destructor)) static void tell(void)
{
    if (calls)
        printf("allgathers of the host's: %d\n", calls);
}
