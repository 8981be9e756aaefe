/* Tutti starts in MPI_Init. A program that uses only sessions keeps the host's collectives, and its
 * report says so. Ranks need not start sessions together, so the first rank reports alone. */
#include "mpi/host/job.h"
#include "mpi/interpose/export.h"
#include "mpi/watch/accounts.h"
#include "mpi/watch/totals.h"

#include <stdlib.h>
#include <unistd.h>

#ifdef HAS_SESSIONS

static pid_t reporter;

static bool is_first_rank(MPI_Session session)
{
    MPI_Group world;
    int rank = MPI_UNDEFINED;
    if (PMPI_Group_from_session_pset(session, "mpi://WORLD", &world) == MPI_SUCCESS) {
        PMPI_Group_rank(world, &rank);
        PMPI_Group_free(&world);
    }
    return rank == 0;
}

static void report_unless_initialized(void)
{
    int initialized;
    if (getpid() == reporter && !PMPI_Initialized(&initialized) && !initialized)
        accounts_close();
}

static void report_alone(MPI_Session session)
{
    static atomic_flag begun = ATOMIC_FLAG_INIT;
    int initialized;
    if (atomic_flag_test_and_set(&begun) || PMPI_Initialized(&initialized) || initialized)
        return;
    job.declined = "only a session was started, and Tutti starts in MPI_Init";
    totals_note_aside(job.declined);
    if (!is_first_rank(session))
        return;
    error_text why;
    job.ranks = 1;
    reporter = getpid();
    const bool understood = settings_read(&job.settings, environ, &why);
    job.settings.check = false;
    if (understood && accounts_open(&why))
        atexit(report_unless_initialized);
    else
        log_line("%s", why.text);
}

#define SESSION_FUNCTION(name, parameters, passed) \
    MPI_FUNCTION(name, parameters, passed)         \
    {                                              \
        job.has_session = true;                    \
        const int code = host.name passed;         \
        if (code == MPI_SUCCESS)                   \
            report_alone(*session);                \
        return code;                               \
    }

FOR_SESSION_INIT(SESSION_FUNCTION)

#endif
