/* Preloaded, it stands where Tutti does, and leaves the last element of a scan unwritten. */
#include <mpi.h>

int MPI_Scan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
             MPI_Comm comm)
{
    static int calls;
    return PMPI_Scan(sendbuf, recvbuf, count - (++calls == 3), datatype, op, comm);
}
