/* Makes the host a GPU-aware one. Its GPU memory is a page that nobody else can touch. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>
#include <sys/mman.h>

#pragma GCC visibility push(default)

/* As Open MPI does, it loads the runtime whether or not there is a GPU. */
int PMPI_Init(int *argc, char ***argv)
{
    if (getenv("HOSTS_RUNTIME") && !dlopen(getenv("HOSTS_RUNTIME"), RTLD_NOW))
        abort();
    return ((__typeof__(PMPI_Init) *)dlsym(RTLD_NEXT, "PMPI_Init"))(argc, argv);
}

int PMPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm)
{
    mprotect(recvbuf, 1, PROT_READ | PROT_WRITE); /* fails unless it starts a page */
    return ((__typeof__(PMPI_Allreduce) *)dlsym(RTLD_NEXT, "PMPI_Allreduce"))(
        sendbuf, recvbuf, count, datatype, op, comm);
}

__typeof__(PMPI_Init) MPI_Init __attribute__((alias("PMPI_Init")));
__typeof__(PMPI_Allreduce) MPI_Allreduce __attribute__((alias("PMPI_Allreduce")));

int MPIX_Query_cuda_support(void)
{
    return 1;
}
