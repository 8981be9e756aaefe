/* Makes the host one whose long double has another format, and whose Fortran has -1 for truth. */
#include <dlfcn.h>
#include <mpi.h>

int PMPI_Reduce_local(const void *inbuf, void *inoutbuf, int count, MPI_Datatype datatype,
                      MPI_Op op)
{
    const int code = ((__typeof__(PMPI_Reduce_local) *)dlsym(RTLD_NEXT, "PMPI_Reduce_local"))(
        inbuf, inoutbuf, count, datatype, op == MPI_PROD ? MPI_SUM : op);
    if (datatype == MPI_LOGICAL)
        *(int *)inoutbuf *= -1;
    return code;
}
