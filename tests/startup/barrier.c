/* Calls only what Tutti defines, so a linker may drop the MPI library. */
#include <mpi.h>

int main(void)
{
    return MPI_Init(0, 0) || MPI_Barrier(MPI_COMM_WORLD) || MPI_Finalize();
}
