/* Reduces types whose format depends on a compiler, each kind in a collective of its own, so that
 * the report tells them apart. */
#include "support/job.h"

#include <string.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    join_job();
    long double sum = 0;
    MPI_Allreduce(&(long double){0.5L}, &sum, 1, MPI_LONG_DOUBLE, MPI_SUM, WORLD);
    CHECK(sum == 0.5L * size, "the sum is wrong");

    int truth = 0;
    int bytes = 0;
    if (MPI_LOGICAL != MPI_DATATYPE_NULL && !MPI_Type_size(MPI_LOGICAL, &bytes) && bytes)
        MPI_Scan(&(int){1}, &truth, 1, MPI_LOGICAL, MPI_LAND, WORLD);
    CHECK(!bytes || truth, "the truth is lost");

#if defined(MPI_REAL16) && defined(MPI_COMPLEX32)
    _Alignas(16) char zeros[32] = {0}, result[32] = {0}; /* 0 is the same in every format */
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Reduce(zeros, result, 2, MPI_REAL16, MPI_SUM, 0, WORLD);
    if (!MPI_Type_size(MPI_COMPLEX32, &bytes) && bytes) /* a host may have been built without it */
        MPI_Reduce(zeros, result, 1, MPI_COMPLEX32, MPI_SUM, 0, WORLD);
    CHECK(!memcmp(zeros, result, 8), "the sum of zeros is wrong");
#endif
    return MPI_Finalize();
}
