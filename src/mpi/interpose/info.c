/* The calls that give a communicator info keys. Hosts drop the keys that they do not know. */
#include "mpi/comm/communicators.h"
#include "mpi/comm/hints.h"
#include "mpi/host/job.h"
#include "mpi/interpose/export.h"

MPI_FUNCTION(MPI_Comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm *made),
             (comm, info, made))
{
    const int code = host.MPI_Comm_dup_with_info(comm, info, made);
    if (code || job.declined)
        return code;
    if (job.by_session && context_of(comm))
        communicator_made(*made, comm);
    return hints_apply(*made, info);
}

/* The host's waits for nobody, so only ranks that have keys for Tutti meet. */
MPI_FUNCTION(MPI_Comm_set_info, (MPI_Comm comm, MPI_Info info), (comm, info))
{
    const int code = host.MPI_Comm_set_info(comm, info);
    return code || job.declined || !hints_are_given(info) ? code : hints_apply(comm, info);
}
