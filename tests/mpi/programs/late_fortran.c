/* Loads Open MPI's Fortran bindings after MPI_Init, as a Python extension would. Then two ranks
 * make through them each call whose arrays the bindings attach to the request. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { CALLS = 6, ROUNDS = 20 };

static void *bindings;

/* Fortran passes every argument by its address. */
typedef void binding(void *, ...);

static binding *find(const char *name)
{
    binding *const found = (binding *)dlsym(bindings, name);
    if (!found) {
        fprintf(stderr, "%s\n", dlerror());
        exit(EXIT_FAILURE);
    }
    return found;
}

static int wrong_in_round(int rank, int round)
{
    MPI_Fint type = MPI_Type_c2f(MPI_INT), comm = MPI_Comm_c2f(MPI_COMM_WORLD);
    MPI_Fint sum = MPI_Op_c2f(MPI_SUM), types[] = {type, type}, handles[CALLS], error;
    MPI_Fint one = 1, root = 0, calls = CALLS, statuses[CALLS * sizeof(MPI_Status)];
    MPI_Fint counts[] = {1, 1}, places[] = {0, 1}, bytes[] = {0, sizeof(int)};
    int mine[] = {round + rank, round + rank}, got[CALLS][2] = {0}, wrong = 0;
    find("mpi_iallgatherv_")(mine, &one, &type, got[0], counts, places, &type, &comm, &handles[0],
                             &error);
    find("mpi_ialltoallv_")(mine, counts, places, &type, got[1], counts, places, &type, &comm,
                            &handles[1], &error);
    find("mpi_ialltoallw_")(mine, counts, bytes, types, got[2], counts, bytes, types, &comm,
                            &handles[2], &error);
    find("mpi_igatherv_")(mine, &one, &type, got[3], counts, places, &type, &root, &comm,
                          &handles[3], &error);
    find("mpi_iscatterv_")(mine, counts, places, &type, got[4], &one, &type, &root, &comm,
                           &handles[4], &error);
    find("mpi_ireduce_scatter_")(mine, got[5], counts, &type, &sum, &comm, &handles[5], &error);
    find("mpi_waitall_")(&calls, handles, statuses, &error);
    for (int i = 0; i < (rank == root ? 4 : 3); i++)
        wrong += got[i][0] != round || got[i][1] != round + 1;
    return wrong + (got[4][0] != round) + (got[5][0] != 2 * round + 1);
}

int main(int argc, char **argv)
{
    int rank, wrong = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    bindings = dlopen("libmpi_mpifh.so", RTLD_NOW);
    for (int round = 1; round <= ROUNDS; round++)
        wrong += wrong_in_round(rank, round);
    MPI_Finalize();
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
