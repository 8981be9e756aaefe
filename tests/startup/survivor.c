/* survivor RANK: that rank dies between two sums. The others must hear of it, go on in a smaller
 * communicator, and end in good order. */
#include "support/job.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#if defined(OPEN_MPI) && defined(MPIX_ERR_PROC_FAILED)

static int count_ranks(MPI_Comm comm, int *count)
{
    int class;
    MPI_Error_class(MPI_Allreduce(&(int){1}, count, 1, MPI_INT, MPI_SUM, comm), &class);
    return class;
}

int main(int argc, char **argv)
{
    int count;
    MPI_Comm rest, copy;
    MPI_Init(&argc, &argv);
    join_job();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK(!count_ranks(WORLD, &count) && count == size, "the first sum is wrong");
    MPIX_Comm_agree(WORLD, &(int){1}); /* so that the death comes after every rank's sum */
    if (rank == strtol(argv[1], NULL, 10))
        raise(SIGKILL);
    const int class = count_ranks(WORLD, &count);
    CHECK(class == MPIX_ERR_PROC_FAILED || class == MPIX_ERR_REVOKED, "the class is %d", class);
    MPIX_Comm_revoke(WORLD);
    CHECK(!MPIX_Comm_shrink(WORLD, &rest) && !MPI_Comm_dup(rest, &copy), "no communicator");
    CHECK(!count_ranks(copy, &count) && count == size - 1, "the last sum is wrong");
    MPI_Finalize();
    puts("survived");
}

#else

int main(void)
{
    return EXIT_FAILURE;
}

#endif
