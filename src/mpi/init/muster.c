/* The messages are point-to-point, since a collective would pair with the program's first one at a
 * rank without Tutti. */
#include "mpi/init/muster.h"

#include "mpi/host/functions.h"
#include "mpi/host/job.h"
#include "mpi/watch/clock.h"

#include <sched.h>

enum { TAG_GREETING = 32766, TAG_ROUND = 32767 };

static void send_to(long rank, int tag)
{
    MPI_Request request;
    PMPI_Isend(NULL, 0, MPI_BYTE, (int)rank, tag, MPI_COMM_WORLD, &request);
    host.MPI_Request_free(&request);
}

static bool has_come(long rank, int tag)
{
    int found;
    HOST_IPROBE((int)rank, tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    return found;
}

static void receive_from(long rank, int tag)
{
    PMPI_Recv(NULL, 0, MPI_BYTE, (int)rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Each rank greets those 1, 2, 4... above it. One that is greeted leaves the talking to the lower
 * rank, so that there is a speaker whichever ranks are missing, and rarely a second. */
static void speak_unless_greeted(void)
{
    for (long step = 1; step <= job.rank; step *= 2)
        if (has_come(job.rank - step, TAG_GREETING))
            return;
    log_line("rank %d is still waiting for other ranks in MPI_Init. Probably some have not loaded "
             "Tutti: start every rank with `tutti run`, or pass LD_PRELOAD on to all nodes (Open "
             "MPI: mpirun -x LD_PRELOAD)",
             job.rank);
}

void muster(void)
{
    /* A larger job takes longer to connect: 3.5 s are allowed for 2 ranks, and 11 s for 65,536. */
    const int doublings = 31 - __builtin_clz((unsigned)job.ranks);
    const double deadline = monotonic_seconds() + 3 + 0.5 * doublings;
    bool overdue = false;
    for (long step = 1; job.rank + step < job.ranks; step *= 2)
        send_to(job.rank + step, TAG_GREETING);
    for (long step = 1; step < job.ranks; step *= 2) {
        const long from = (job.rank - step + job.ranks) % job.ranks;
        send_to((job.rank + step) % job.ranks, TAG_ROUND);
        while (!has_come(from, TAG_ROUND)) {
            sched_yield();
            if (!overdue && monotonic_seconds() > deadline) {
                overdue = true;
                speak_unless_greeted();
            }
        }
        receive_from(from, TAG_ROUND);
    }
    for (long step = 1; step <= job.rank; step *= 2)
        receive_from(job.rank - step, TAG_GREETING);
}
