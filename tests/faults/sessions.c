/* sessions [before|after|outliving]
 *
 * Sums on a session's communicator. With no argument MPI_Init is never called. Otherwise the
 * session starts before it or after it. `outliving` starts a request after MPI_Finalize. */
#include "support/job.h"

#include <string.h>

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5

static void sum_both_ways(MPI_Comm comm)
{
    int one = 1, sum = 0;
    MPI_Request request;
    MPI_Comm_size(comm, &size);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(sum == size * size, "the sum is %d", sum);
}

int main(int argc, char **argv)
{
    const char *const order = argc > 1 ? argv[1] : "";
    const bool outlives = !strcmp(order, "outliving");
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Request request;
    int part, sum;
    if (!strcmp(order, "after"))
        MPI_Init(&argc, &argv);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    if (!strcmp(order, "before") || outlives)
        MPI_Init(&argc, &argv);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    sum_both_ways(comm);
    if (outlives)
        MPI_Allreduce_init(&part, &sum, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &request);
    if (*order)
        MPI_Finalize();
    sum_both_ways(comm);
    for (part = 1; outlives && part <= 2; part++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(sum == part * size, "the persistent sum is %d", sum);
    }
    if (outlives)
        MPI_Request_free(&request);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    return MPI_Session_finalize(&session);
}

#else

int main(void)
{
    return 77; /* skipped */
}

#endif
