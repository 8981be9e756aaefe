#include "mpi/init/sessions.h"

#include "base/clock.h"
#include "mpi/comm/communicators.h"
#include "mpi/host/job.h"
#include "mpi/init/lifecycle.h"
#include "mpi/init/muster.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef HAS_SESSIONS

#define LEVEL_KEY "thread_level"
#define MULTIPLE "MPI_THREAD_MULTIPLE"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards these three */
static unsigned holders;                                 /* the program's sessions, and MPI_Init */
static bool init_holds;
/* Tutti's communicators belong to this one, since the program may close its own in any order. */
static MPI_Session own = MPI_SESSION_NULL;

static bool allows_threads(MPI_Session session)
{
    MPI_Info info;
    char level[sizeof MULTIPLE] = "";
    int length = sizeof level, found;
    if (PMPI_Session_get_info(session, &info) == MPI_SUCCESS) {
        PMPI_Info_get_string(info, LEVEL_KEY, &length, level, &found);
        PMPI_Info_free(&info);
    }
    return !strcmp(level, MULTIPLE);
}

/* With the lock. A rank that has no session has called MPI_Init. */
static MPI_Group whole_job(void)
{
    MPI_Group group;
    if (own != MPI_SESSION_NULL)
        PMPI_Group_from_session_pset(own, "mpi://WORLD", &group);
    else
        PMPI_Comm_group(MPI_COMM_WORLD, &group);
    return group;
}

void sessions_note_opened(MPI_Session session)
{
    if (allows_threads(session))
        lifecycle_allow_threads();
    pthread_mutex_lock(&lock);
    if (holders++ == 0) {
        int rank;
        host.MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &own);
        MPI_Group world = whole_job();
        PMPI_Group_rank(world, &rank);
        PMPI_Group_free(&world);
        lifecycle_await(rank == 0);
    }
    pthread_mutex_unlock(&lock);
}

void sessions_note_closing(void)
{
    pthread_mutex_lock(&lock);
    if (holders && --holders == 0) {
        if (job.by_session)
            lifecycle_stop();
        host.MPI_Session_finalize(&own);
    }
    pthread_mutex_unlock(&lock);
}

typedef enum { BEYOND_JOB, PART_OF_JOB, WHOLE_JOB } reach;

static reach reach_of(MPI_Comm comm, MPI_Group world)
{
    MPI_Group group;
    int likeness, count;
    PMPI_Comm_group(comm, &group);
    PMPI_Group_size(group, &count);
    PMPI_Group_compare(group, world, &likeness);
    reach found = likeness == MPI_UNEQUAL ? PART_OF_JOB : WHOLE_JOB;
    for (int rank = 0, there; found == PART_OF_JOB && rank < count; rank++) {
        PMPI_Group_translate_ranks(group, 1, &rank, world, &there);
        found = there == MPI_UNDEFINED ? BEYOND_JOB : found;
    }
    PMPI_Group_free(&group);
    return found;
}

/* Open MPI 5 may hang if one thread polls while another is making a communicator, and Tutti polls
 * for long as it starts. */
static pthread_rwlock_t making = PTHREAD_RWLOCK_INITIALIZER;

void sessions_begin_making(void)
{
    pthread_rwlock_rdlock(&making);
}

void sessions_end_making(void)
{
    pthread_rwlock_unlock(&making);
}

/* It gives up soon, since a maker may be waiting for a thread that another rank keeps out. */
static bool keep_makers_out(void)
{
    enum { PATIENCE = 50000000, BILLION = 1000000000 }; /* nanoseconds */
    const uint64_t deadline = monotonic_nanoseconds() + PATIENCE;
    return !pthread_rwlock_clockwrlock(
        &making, CLOCK_MONOTONIC,
        &(struct timespec){(time_t)(deadline / BILLION), (long)(deadline % BILLION)});
}

/* What holds for all ranks of a new communicator. */
enum { SERVING = 1, MAY_START = 2, NOT_BUSY = 4 };

static unsigned vote(MPI_Comm made, MPI_Group world, bool can_start)
{
    const bool is_mine = lifecycle_try_lock();
    unsigned all = (job.declined ? 0 : SERVING) | (is_mine ? NOT_BUSY : 0) |
                   (is_mine && can_start && !lifecycle_has_begun() ? MAY_START : 0);
    host.MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_UNSIGNED, MPI_BAND, made);
    if (all & MAY_START) {
        MPI_Comm copy;
        host.MPI_Comm_create_from_group(world, "tutti", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &copy);
        lifecycle_start_on(copy);
        all |= job.declined ? 0 : SERVING;
    }
    if (is_mine)
        lifecycle_unlock();
    return all;
}

/* Threads may make communicators in another order on each rank, so none waits for another thread.
 * They part for a random while and vote again, and in the end leave the communicator to the host.
 */
bool sessions_admit(MPI_Comm made)
{
    enum { MOST_VOTES = 500, PAUSE_BITS = 12 /* of microseconds */ };
    if (lifecycle_has_parted())
        return false;
    pthread_mutex_lock(&lock);
    MPI_Group world = whole_job();
    const bool has_own = own != MPI_SESSION_NULL;
    pthread_mutex_unlock(&lock);
    const reach members = reach_of(made, world);
    const bool keeps_out = members == WHOLE_JOB && !lifecycle_has_begun() && keep_makers_out();
    unsigned all = NOT_BUSY;
    if (members != BEYOND_JOB) { /* other jobs may run without Tutti */
        muster(made, "MPI_Comm_create_from_group");
        all = 0;
    }
    for (int votes = 0; !(all & (SERVING | NOT_BUSY)) && votes < MOST_VOTES; votes++) {
        if (votes)
            usleep((useconds_t)hash_bits(monotonic_nanoseconds(), PAUSE_BITS));
        all = vote(made, world, has_own && members == WHOLE_JOB);
    }
    if (keeps_out)
        pthread_rwlock_unlock(&making);
    PMPI_Group_free(&world);
    return all & SERVING;
}

void sessions_note_init(void)
{
    pthread_mutex_lock(&lock);
    const bool joins = init_holds = job.by_session && !job.declined;
    holders += joins;
    pthread_mutex_unlock(&lock);
    if (joins)
        communicators_add_world();
}

void sessions_note_finalize(void)
{
    if (init_holds)
        sessions_note_closing();
    init_holds = false;
}

#else

void sessions_note_init(void) {}

void sessions_note_finalize(void) {}

#endif
