/* The calls that start or end MPI, or that make, start or free something Tutti keeps track of. */
#include "mpi/comm/communicators.h"
#include "mpi/comm/topology.h"
#include "mpi/datatype/datatype.h"
#include "mpi/datatype/references.h"
#include "mpi/host/job.h"
#include "mpi/host/progress.h"
#include "mpi/init/lifecycle.h"
#include "mpi/init/sessions.h"
#include "mpi/interpose/export.h"
#include "mpi/request/request.h"
#include "mpi/watch/clock.h"
#include "mpi/watch/early_end.h"
#include "mpi/watch/turns.h"

#include <string.h>

static int start(int code)
{
    if (lifecycle_start(code) == MPI_SUCCESS)
        sessions_note_init();
    return code;
}

MPI_FUNCTION(MPI_Init, (int *argc, char ***argv), (argc, argv))
{
    lifecycle_prepare();
    return start(host.MPI_Init(argc, argv));
}

MPI_FUNCTION(MPI_Init_thread, (int *argc, char ***argv, int wanted, int *given),
             (argc, argv, wanted, given))
{
    lifecycle_prepare();
    return start(host.MPI_Init_thread(argc, argv, wanted, given));
}

MPI_FUNCTION(MPI_Finalize, (void), ())
{
    if (!job.by_session) /* or else Tutti's own session keeps the host going */
        progress_before_finalize();
    const int code = host.MPI_Finalize();
    sessions_note_finalize();
    return code;
}

MPI_FUNCTION(MPI_Abort, (MPI_Comm comm, int exit_code), (comm, exit_code))
{
    early_end("MPI_Abort");
    return host.MPI_Abort(comm, exit_code);
}

static void set_up(MPI_Comm comm, MPI_Comm parent, bool is_graph)
{
    const double began = job.settings.compare ? clock_now() : 0;
    communicator_made(comm, parent);
    if (comm != MPI_COMM_NULL)
        topology_prepare(context_of(comm), parent, is_graph);
    if (job.settings.compare)
        turns_note_made(comm, began);
}

/* The two sides of a new intercommunicator have different parents, and would not agree. */
static bool serves_child_of(MPI_Comm parent, const char *constructor)
{
    return !job.declined && (!job.by_session || (context_of(parent) &&
                                                 strcmp(constructor, "MPI_Intercomm_create") != 0));
}

/* Whether all ranks of the parent take part, and get a communicator of one group. */
#define SPANS_PARENT(name) \
    (strcmp(#name, "MPI_Comm_create_group") != 0 && strcmp(#name, "MPI_Intercomm_create") != 0)

/* Setting up may block, so it is done here, in case the first collective is a nonblocking one. */
#define CONSTRUCTOR(name, parameters, passed)                                                     \
    MPI_FUNCTION(name, parameters, passed)                                                        \
    {                                                                                             \
        const int code = host.name passed;                                                        \
        if (!code && serves_child_of(comm, #name))                                                \
            set_up(*made, SPANS_PARENT(name) ? comm : MPI_COMM_NULL, strcasestr(#name, "graph")); \
        return code;                                                                              \
    }

FOR_CONSTRUCTORS(CONSTRUCTOR)

MPI_FUNCTION(MPI_Comm_free, (MPI_Comm * comm), (comm))
{
    return communicator_free(comm, host.MPI_Comm_free);
}

MPI_FUNCTION(MPI_Comm_disconnect, (MPI_Comm * comm), (comm))
{
    return communicator_free(comm, host.MPI_Comm_disconnect);
}

MPI_FUNCTION(MPI_Start, (MPI_Request * handle), (handle))
{
    return request_start(handle);
}

MPI_FUNCTION(MPI_Startall, (int count, MPI_Request handles[]), (count, handles))
{
    if (requests_are_all_the_hosts() || count <= 0 || !handles)
        return host.MPI_Startall(count, handles);
    int code = MPI_SUCCESS;
    for (int i = 0; i < count && !code; i++)
        code = request_start(&handles[i]);
    return code;
}

MPI_FUNCTION(MPI_Request_free, (MPI_Request * handle), (handle))
{
    return request_free(handle);
}

MPI_FUNCTION(MPI_Type_free, (MPI_Datatype * type), (type))
{
    if (type)
        datatype_note_free(*type);
    if (!type || !references_defer_free(HELD_TYPE, (uintptr_t)*type))
        return host.MPI_Type_free(type);
    *type = MPI_DATATYPE_NULL;
    return MPI_SUCCESS;
}

MPI_FUNCTION(MPI_Op_free, (MPI_Op * op), (op))
{
    if (!op || !references_defer_free(HELD_OP, (uintptr_t)*op))
        return host.MPI_Op_free(op);
    *op = MPI_OP_NULL;
    return MPI_SUCCESS;
}
