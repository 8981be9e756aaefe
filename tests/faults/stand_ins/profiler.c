/* A PMPI profiler, which counts the program's calls of MPI_Allreduce. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#pragma GCC visibility push(default)

static int calls = -1;

int MPI_Init(int *argc, char ***argv)
{
    calls++;
    return PMPI_Init(argc, argv);
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    calls++;
    return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Finalize(void)
{
    dprintf(STDOUT_FILENO, "profiled %d\n", calls);
    return PMPI_Finalize();
}
