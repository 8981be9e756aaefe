/* The calls that open and close sessions, and that make their first communicators. */
#include "mpi/init/sessions.h"

#include "mpi/comm/communicators.h"
#include "mpi/host/job.h"
#include "mpi/init/gpus.h"
#include "mpi/interpose/export.h"

#ifdef HAS_SESSIONS

MPI_FUNCTION(MPI_Session_init, (MPI_Info info, MPI_Errhandler handler, MPI_Session *session),
             (info, handler, session))
{
    if (!atomic_exchange(&job.has_session, true))
        gpus_note_runtimes();
    const int code = host.MPI_Session_init(info, handler, session);
    if (code == MPI_SUCCESS)
        sessions_note_opened(*session);
    return code;
}

MPI_FUNCTION(MPI_Session_finalize, (MPI_Session * session), (session))
{
    if (session && *session != MPI_SESSION_NULL)
        sessions_note_closing();
    return host.MPI_Session_finalize(session);
}

MPI_FUNCTION(MPI_Comm_create_from_group,
             (MPI_Group group, const char *tag, MPI_Info info, MPI_Errhandler handler,
              MPI_Comm *made),
             (group, tag, info, handler, made))
{
    sessions_begin_making();
    const int code = host.MPI_Comm_create_from_group(group, tag, info, handler, made);
    sessions_end_making();
    if (code == MPI_SUCCESS && *made != MPI_COMM_NULL && sessions_admit(*made))
        communicator_made(*made, MPI_COMM_NULL);
    return code;
}

#endif
