/* The root of a broadcast has no memory to stage its data. Every rank must get an error, and other
 * communicators must go on. */
#include "support/job.h"

#include <stdio.h>
#include <sys/resource.h>

enum { INTS = 1 << 19, SLACK = 512 << 10 };

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    join_job();
    MPI_Comm doomed;
    MPI_Comm_dup(WORLD, &doomed);
    MPI_Comm_set_errhandler(doomed, MPI_ERRORS_RETURN);
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    int *const data = allocate(2 * sizeof(int) * INTS), kind;
    MPI_Bcast(data, 1, spaced, 0, doomed);

    doing("a broadcast without memory");
    struct rlimit usual;
    getrlimit(RLIMIT_DATA, &usual);
    if (rank == 0)
        setrlimit(RLIMIT_DATA,
                  &(struct rlimit){memory_kib("VmData") * KiB + SLACK, usual.rlim_max});
    MPI_Error_class(MPI_Bcast(data, INTS, spaced, 0, doomed), &kind);
    setrlimit(RLIMIT_DATA, &usual);
    CHECK(kind == (rank ? MPI_ERR_OTHER : MPI_ERR_NO_MEM), "the error's class is %d", kind);

    doing("a broadcast on another communicator");
    *data = rank ? 0 : INTS;
    MPI_Bcast(data, 1, MPI_INT, 0, WORLD);
    CHECK(*data == INTS, "it brought %d", *data);
    MPI_Comm_free(&doomed);
    MPI_Finalize();
    return 0;
}
