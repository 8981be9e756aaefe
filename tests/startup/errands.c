/* Passes every kind of handle through Tutti's functions, in registers and on the stack. */
#include "errands.h"

#include <mpi.h>
#include <stdio.h>

int errands(void)
{
    int rank, size, sum = 0, second = 0;
    MPI_Comm copy;
    MPI_Request request;
    MPI_Status status;
    MPI_Init(NULL, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_rank(copy, &rank);
    MPI_Comm_size(copy, &size);
    MPI_Allreduce(&(int){rank + 1}, &sum, 1, MPI_INT, MPI_SUM, copy);
    const int squares[] = {0, 1, 4, 9};
    MPI_Iscatter(squares, 1, MPI_INT, &second, 1, MPI_INT, 0, copy, &request);
    MPI_Wait(&request, &status);
    MPI_Comm_free(&copy);
    MPI_Finalize();
    if (sum != size * (size + 1) / 2 || second != rank * rank)
        return 1;
    printf("right at %d of %d\n", rank, size);
    return 0;
}
