#include "mpi/init/lifecycle.h"

#include "mpi/comm/communicators.h"
#include "mpi/datatype/datatype.h"
#include "mpi/datatype/predefined.h"
#include "mpi/host/agree.h"
#include "mpi/host/intel.h"
#include "mpi/host/progress.h"
#include "mpi/host/wait_loop.h"
#include "mpi/init/devices.h"
#include "mpi/init/gpus.h"
#include "mpi/init/job_rules.h"
#include "mpi/init/muster.h"
#include "mpi/init/node_peers.h"
#include "mpi/init/tolerance.h"
#include "mpi/request/request.h"
#include "mpi/watch/accounts.h"
#include "mpi/watch/repeats.h"
#include "mpi/watch/totals.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_stopped, serving;
static atomic_bool has_begun, has_parted;
static pid_t lone_reporter;

/* Ends the job in good order if any rank has an error. The first such rank logs it. */
static void stop_unless_all(bool content, const error_text *why)
{
    const int first = first_to_say(!content, job.world);
    if (first == NOBODY)
        return;
    if (first == job.rank)
        log_line("%s", why->text);
    if (job.by_session)
        host.MPI_Barrier(job.world);
    else
        PMPI_Finalize();
    exit(EXIT_FAILURE);
}

static bool settings_match_first_rank(error_text *why)
{
    setting_text first[settings_count()];
    for (size_t i = 0; job.rank == 0 && i < LENGTH(first); i++)
        first[i] = setting_format(&job.settings, i);
    host.MPI_Bcast(first, (int)sizeof first, MPI_BYTE, 0, job.world);
    bool match = true;
    for (size_t i = 0; i < LENGTH(first); i++) {
        const setting_text mine = setting_format(&job.settings, i);
        if (!strcmp(mine.text, first[i].text))
            continue;
        if (match)
            set_error(why, "settings must be the same on all ranks (see mpirun's -x)");
        match = append_error(why, "; rank %d has %s, rank 0 has %s", job.rank, mine.text,
                             first[i].text);
    }
    return match;
}

/* One rank's TUTTI_DISABLE is enough, since a launcher may not pass it on to other nodes. */
static void agree_on_settings(void)
{
    settings *const s = &job.settings;
    error_text why;
    const bool understood = settings_read(s, environ, &why);
    s->disable = !all_say(!s->disable, job.world);
    if (s->disable) {
        s->report = !all_say(!s->report, job.world);
        settings_keep_report(s);
        if (!accounts_open(&why))
            log_line("%s", why.text);
    } else {
        stop_unless_all(understood && accounts_open(&why), &why);
        stop_unless_all(settings_match_first_rank(&why), &why);
    }
}

/* A child that outlived the job would keep the node's whole pool. */
static void leave_in_child(void)
{
    job.forked = true;
    job.declined = "the process is a forked child";
    if (job.node.pool)
        pool_detach(job.node.pool);
}

/* Returns why every call must go to the host instead, or NULL. All ranks get the same answer. */
static const char *start_serving(void)
{
    static const char no_memory[] = "a rank ran out of memory in MPI_Init";
    error_text why;
    const bool ready = !pthread_atfork(NULL, NULL, leave_in_child);
    if (job.settings.disable)
        return "TUTTI_DISABLE is on";
    if (!all_say(!job.threaded || !host_splits_threads(), job.world))
        return "I_MPI_THREAD_SPLIT or I_MPI_ASYNC_PROGRESS is on";
    gpus_survey();
    stop_unless_all(job.rank > 0 || job_rules_read(&why), &why);
    predefined_start();
    if (!all_say(ready && datatypes_start(), job.world) || !job_rules_share() || !node_peers_meet())
        return no_memory;
    devices_open();
    progress_start();
    serving = true;
    if (!all_say(communicators_start(), job.world))
        return no_memory;
    accounts_start();
    return NULL;
}

/* One that has its answer may die while others still wait for theirs. */
static bool ranks_may_die(void)
{
    const bool tolerant = job_tolerates_faults();
    if (tolerant)
        PMPI_Comm_set_errhandler(job.world, MPI_ERRORS_RETURN);
    return !all_say(!tolerant, job.world) || tolerant;
}

/* Any rank may die, so none may wait for another from here on. The first reports on its own. */
static const char *part_for_good(void)
{
    PMPI_Comm_free(&job.world);
    PMPI_Comm_free(&job.self);
    job.world = job.self = 0;
    job.ranks = 1;
    has_parted = true;
    return "the job is fault-tolerant";
}

/* Nobody may still need what only this rank has. MPI_Finalize waits for all ranks anyway, but the
 * end of a session need not. */
static void wait_until_dispensable(void)
{
    if (!job.by_session || (job.device && job.device->limits.spans_nodes)) {
        host.MPI_Barrier(job.world);
    } else if (job.node.pool) {
        pool_depart(job.node.pool);
        for (unsigned turns = 0; pool_needs_member(job.node.pool);)
            node_idle(&job.node, &turns);
    }
}

void lifecycle_stop(void)
{
    if (job.forked || has_stopped)
        return;
    has_stopped = true;
    job.declined = job.by_session ? "all earlier sessions have ended" : "MPI_Finalize has begun";
    accounts_close();
    if (serving) {
        wait_until_dispensable();
        progress_stop();
        requests_stop();
        communicators_stop();
        if (job.by_session)
            windows_drain();
        devices_close();
        datatypes_stop();
    }
    rulebook_free(&job.settings.book);
    node_peers_part();
    /* MPICH 5 would end the job for freeing job.world with a stray call's message in it. */
    job.world = job.self = 0;
}

static int stop(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    lifecycle_stop();
    return MPI_SUCCESS;
}

/* MPI_Finalize first deletes the attributes of MPI_COMM_SELF, the newest first. So the program's
 * own callbacks, which may call collectives, all run before this one. */
static void stop_in_finalize(void)
{
    int key;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop, &key, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    PMPI_Comm_free_keyval(&key);
}

void lifecycle_prepare(void)
{
    gpus_note_runtimes();
    wait_loop_prepare();
}

static MPI_Comm make_self(void)
{
    MPI_Group world, alone;
    MPI_Comm self;
    PMPI_Comm_group(job.world, &world);
    PMPI_Group_incl(world, 1, &job.rank, &alone);
    host.MPI_Comm_create_group(job.world, alone, JOB_TAG, &self);
    PMPI_Group_free(&alone);
    PMPI_Group_free(&world);
    return self;
}

static void start_on(MPI_Comm world)
{
    has_begun = true;
    job.world = world;
    PMPI_Comm_rank(world, &job.rank);
    PMPI_Comm_size(world, &job.ranks);
    job.self = make_self();

    agree_on_settings();
    const char *const objection = ranks_may_die() ? part_for_good() : start_serving();
    if (job.world) {
        PMPI_Comm_set_errhandler(job.world, MPI_ERRORS_RETURN);
        PMPI_Comm_set_errhandler(job.self, MPI_ERRORS_RETURN);
    }
    totals_note_aside(objection);
    job.declined = objection;
}

int lifecycle_start(int code)
{
    wait_loop_tidy();
    if (code != MPI_SUCCESS)
        return code;
    int level;
    PMPI_Query_thread(&level);
    if (level == MPI_THREAD_MULTIPLE)
        lifecycle_allow_threads();
    pthread_mutex_lock(&start_lock);
    if (!has_begun) {
        muster(MPI_COMM_WORLD, "MPI_Init");
        start_on(job_copy_of(MPI_COMM_WORLD));
        stop_in_finalize();
    }
    pthread_mutex_unlock(&start_lock);
    return code;
}

void lifecycle_start_on(MPI_Comm world)
{
    job.by_session = true;
    start_on(world);
}

/* Only Open MPI raises the level of a running process, and it switches its own locks on like this.
 */
void lifecycle_allow_threads(void)
{
    if (job.threaded)
        return;
    job.threaded = job.node.threaded = true;
    repeats.is_on = false;
}

static void report_unless_begun(void)
{
    if (getpid() == lone_reporter && !has_begun)
        accounts_close();
}

static void report_alone(void)
{
    error_text why;
    job.ranks = 1;
    lone_reporter = getpid();
    const bool understood = settings_read(&job.settings, environ, &why);
    job.settings.check = false;
    if (understood && accounts_open(&why))
        atexit(report_unless_begun);
    else
        log_line("%s", why.text);
}

void lifecycle_await(bool is_first_rank)
{
    if (!lifecycle_try_lock())
        return;
    if (!has_begun) {
        job.declined = "no session has made a communicator of the whole job";
        totals_note_aside(job.declined);
        if (is_first_rank && !lone_reporter)
            report_alone();
    }
    lifecycle_unlock();
}

bool lifecycle_try_lock(void)
{
    return !pthread_mutex_trylock(&start_lock);
}

void lifecycle_unlock(void)
{
    pthread_mutex_unlock(&start_lock);
}

bool lifecycle_has_begun(void)
{
    return has_begun;
}

bool lifecycle_has_parted(void)
{
    return has_parted;
}
