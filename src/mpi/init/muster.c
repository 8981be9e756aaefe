/* The messages are point-to-point, since a collective would pair with the program's first one at a
 * rank without Tutti. */
#include "mpi/init/muster.h"

#include "base/text.h"
#include "mpi/host/functions.h"
#include "mpi/watch/clock.h"

#include <sched.h>

enum { TAG_GREETING = 32766, TAG_ROUND = 32767 };

static void send_to(MPI_Comm comm, long rank, int tag)
{
    MPI_Request request;
    PMPI_Isend(NULL, 0, MPI_BYTE, (int)rank, tag, comm, &request);
    host.MPI_Request_free(&request);
}

static bool has_come(MPI_Comm comm, long rank, int tag)
{
    int found;
    HOST_IPROBE((int)rank, tag, comm, &found, MPI_STATUS_IGNORE);
    return found;
}

static void receive_from(MPI_Comm comm, long rank, int tag)
{
    PMPI_Recv(NULL, 0, MPI_BYTE, (int)rank, tag, comm, MPI_STATUS_IGNORE);
}

/* Each rank greets those 1, 2, 4... above it. One that is greeted leaves the talking to the lower
 * rank, so that there is a speaker whichever ranks are missing, and rarely a second. */
static void speak_unless_greeted(MPI_Comm comm, int me, const char *function)
{
    for (long step = 1; step <= me; step *= 2)
        if (has_come(comm, me - step, TAG_GREETING))
            return;
    log_line("rank %d is still waiting for other ranks in %s. Probably some have not loaded "
             "Tutti: start every rank with `tutti run`, or pass LD_PRELOAD on to all nodes (Open "
             "MPI: mpirun -x LD_PRELOAD)",
             me, function);
}

void muster(MPI_Comm comm, const char *function)
{
    int me, ranks;
    PMPI_Comm_rank(comm, &me);
    PMPI_Comm_size(comm, &ranks);
    /* A larger job takes longer to connect: 3.5 s are allowed for 2 ranks, and 11 s for 65,536. */
    const double deadline = monotonic_seconds() + 3 + 0.5 * log_2((unsigned)ranks);
    bool overdue = false;
    for (long step = 1; me + step < ranks; step *= 2)
        send_to(comm, me + step, TAG_GREETING);
    for (long step = 1; step < ranks; step *= 2) {
        const long from = (me - step + ranks) % ranks;
        send_to(comm, (me + step) % ranks, TAG_ROUND);
        while (!has_come(comm, from, TAG_ROUND)) {
            sched_yield();
            if (!overdue && monotonic_seconds() > deadline) {
                overdue = true;
                speak_unless_greeted(comm, me, function);
            }
        }
        receive_from(comm, from, TAG_ROUND);
    }
    for (long step = 1; step <= me; step *= 2)
        receive_from(comm, me - step, TAG_GREETING);
}
