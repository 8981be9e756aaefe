/* Loads Open MPI's Fortran bindings after MPI_Init, as a Python extension would. Then it gathers
 * from C, or with any argument through them. */
#include <dlfcn.h>
#include <mpi.h>

typedef void binding(void *, MPI_Fint *, MPI_Fint *, void *, MPI_Fint *, MPI_Fint *, MPI_Fint *,
                     MPI_Fint *, MPI_Fint *, MPI_Fint *);

int main(int argc, char **argv)
{
    int one = 1, got[2] = {0}, counts[2] = {1, 1}, places[2] = {0, 1};
    MPI_Request request;
    MPI_Init(&argc, &argv);
    void *const bindings = dlopen("libmpi_mpifh.so", RTLD_NOW);
    if (!bindings)
        return 1;
    if (argc > 1) {
        MPI_Fint type = MPI_Type_c2f(MPI_INT), comm = MPI_Comm_c2f(MPI_COMM_WORLD), handle, error;
        binding *const gather = (binding *)dlsym(bindings, "mpi_iallgatherv_");
        gather(&one, &one, &type, got, counts, places, &type, &comm, &handle, &error);
        request = MPI_Request_f2c(handle);
    } else {
        MPI_Iallgatherv(&one, 1, MPI_INT, got, counts, places, MPI_INT, MPI_COMM_WORLD, &request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return got[0] + got[1] != 2;
}
