/* Sums the ranks, and prints whose MPI_Allreduce did it and which MPIs are loaded. */
#include "greet.h"

#include <dlfcn.h>
#include <link.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static int print_if_mpi(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (strstr(library->dlpi_name, "/libmpi.so") || strstr(library->dlpi_name, "/libmpich.so"))
        printf("mpi %s\n", library->dlpi_name);
    return 0;
}

int greet(void)
{
    int rank, sum;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce((int[]){rank + 1}, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    Dl_info owner;
    if (rank == 0 && dladdr(dlsym(RTLD_DEFAULT, "MPI_Allreduce"), &owner)) {
        printf("sum %d by %s\n", sum, basename(owner.dli_fname));
        dl_iterate_phdr(print_if_mpi, NULL);
    }
    return MPI_Finalize();
}
