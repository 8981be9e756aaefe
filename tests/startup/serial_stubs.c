/* A library like MUMPS's libmpiseq, which has a few of MPI's names and no MPI behind them. */
#include "errands.h"

static int started;

int MPI_Init(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    return started++;
}

int MPI_Comm_rank(int comm, int *rank)
{
    (void)comm;
    return *rank = 0;
}

int errands(void)
{
    return MPI_Init(0, 0) || started != 1;
}
