#include "mpi/host/progress.h"

#include "mpi/host/agree.h"
#include "mpi/host/libraries.h"
#include "mpi/host/progress_thread.h"
#include "mpi/host/wait_loop.h"

#include <dlfcn.h>
#include <stdatomic.h>

#ifdef HAS_ASYNC_THINGS /* Intel MPI has MPICH's ABI, but not these functions */
#pragma weak PMPIX_Async_start
#pragma weak PMPIX_Request_is_complete
#endif

/* What moves the work while this rank waits in the host. */
static _Atomic enum { NOTHING, HOSTS_HOOK, WAIT_LOOP, THREAD, OWN_POLLS } mover;
static bool any_rank_has_thread;

static _Thread_local bool in_hook; /* MPICH's, from which its progress loop must not be entered */
static _Thread_local bool message_has_ended;

/* A probe that finds a message returns without making progress, so this one must find none. */
static void probe_in_vain(void)
{
    int found;
    HOST_IPROBE(job.rank, JOB_TAG, job.world, &found, MPI_STATUS_IGNORE);
}

static void (*poll_host)(void) = probe_in_vain;

/* Little can have arrived in one turn of the host's, so hundreds of requests share their turns. */
void progress_poll(void)
{
    enum { MOST_IN_A_TURN = 16 };
    poll_host();
    pending_advance(MOST_IN_A_TURN);
}

bool progress_probe(int tag, MPI_Status *result)
{
    int found = false;
    return !in_hook && !HOST_IPROBE(MPI_ANY_SOURCE, tag, job.world, &found, result) && found;
}

/* Before 4.2, MPICH raises a request's error on MPI_COMM_WORLD, whoever's request it is. The
 * program's handler is set aside meanwhile, unless another thread might miss it. */
static int complete(MPI_Request *request, int *ended, MPI_Status *result)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40200000
    if (!job.threaded && PMPI_Comm_get_errhandler(job_default_comm(), &handler) == MPI_SUCCESS)
        PMPI_Comm_set_errhandler(job_default_comm(), MPI_ERRORS_RETURN);
#endif
    const int code = ended ? host.MPI_Test(request, ended, result) : host.MPI_Wait(request, result);
    if (handler != MPI_ERRHANDLER_NULL) {
        PMPI_Comm_set_errhandler(job_default_comm(), handler);
        PMPI_Errhandler_free(&handler);
    }
    return code;
}

int progress_wait(MPI_Request *request, MPI_Status *result)
{
    return complete(request, NULL, result);
}

bool progress_poll_yields(void)
{
    const bool *const yields = dlsym(RTLD_NEXT, "opal_progress_yield_when_idle");
    return yields && *yields;
}

#ifdef OPEN_MPI

static void test_some(int count, MPI_Request *requests, int *ended_count, int *ended,
                      MPI_Status *statuses)
{
    *ended_count = 0;
    const int code = host.MPI_Testsome(count, requests, ended_count, ended, statuses);
    *ended_count = *ended_count < 0 ? 0 : *ended_count;
    for (int i = 0; code == MPI_SUCCESS && i < *ended_count; i++)
        statuses[i].MPI_ERROR = MPI_SUCCESS;
}

#else

/* MPICH's MPI_Testsome raises errors on a communicator of the program's. */
static void test_some(int count, MPI_Request *requests, int *ended_count, int *ended,
                      MPI_Status *statuses)
{
    *ended_count = 0;
    for (int i = 0; i < count; i++) {
        int has_ended = false;
        const int code = complete(&requests[i], &has_ended, &statuses[*ended_count]);
        statuses[*ended_count].MPI_ERROR = code;
        if (has_ended || code != MPI_SUCCESS)
            ended[(*ended_count)++] = i;
    }
}

#endif

void progress_test_some(int count, MPI_Request *requests, int *ended_count, int *ended,
                        MPI_Status *statuses)
{
#ifdef HAS_ASYNC_THINGS
    if (in_hook) {
        *ended_count = 0;
        for (int i = 0; i < count; i++)
            if (PMPIX_Request_is_complete(requests[i])) {
                MPI_Status *const result = &statuses[*ended_count];
                result->MPI_ERROR = host.MPI_Wait(&requests[i], result);
                ended[(*ended_count)++] = i;
            }
        return;
    }
#endif
    test_some(count, requests, ended_count, ended, statuses);
    message_has_ended |= *ended_count > 0;
}

/* ---- The host's own hook ---- */

static atomic_bool armed;

#if defined(HAS_ASYNC_THINGS)

/* MPICH polls a hook until it says that it is done. */
static int hook(MPIX_Async_thing thing)
{
    (void)thing;
    const bool was_in_hook = in_hook;
    in_hook = true;
    progress_nudge();
    in_hook = was_in_hook;
    pending_lock();
    const bool again = armed = progress_has_work() && mover == HOSTS_HOOK;
    pending_unlock();
    return again ? MPIX_ASYNC_NOPROGRESS : MPIX_ASYNC_DONE;
}

static bool find_hook(void)
{
    return PMPIX_Async_start;
}

static bool add_hook(void)
{
    return PMPIX_Async_start(hook, NULL, MPIX_STREAM_NULL) == MPI_SUCCESS;
}

static void remove_hook(void) {}

#elif defined(OPEN_MPI)

/* Open MPI polls a hook from when it is registered. */
static int (*opal_register)(int (*hook)(void)), (*opal_unregister)(int (*hook)(void));

static int hook(void)
{
    progress_nudge();
    return 0;
}

static bool find_hook(void)
{
    void (*opal_progress)(void);
    if (library_function("opal_progress", (void *)&opal_progress))
        poll_host = opal_progress;
    return library_function("opal_progress_register", (void *)&opal_register) &&
           library_function("opal_progress_unregister", (void *)&opal_unregister);
}

static bool add_hook(void)
{
    return opal_register(hook) == 0;
}

static void remove_hook(void)
{
    opal_unregister(hook);
}

#else

static bool find_hook(void)
{
    return false;
}

static bool add_hook(void)
{
    return false;
}

static void remove_hook(void) {}

#endif

/* ---- The choice of a mover ---- */

static round_outcome run_round(void)
{
    pending_lock();
    const bool has_work = progress_has_work();
    pending_unlock();
    if (!has_work)
        return NO_WORK;
    message_has_ended = false;
    pending_advance(SIZE_MAX);
    return message_has_ended ? WORK_MOVED : WORK_STALLED;
}

/* Not before it is needed, since either costs a little from then on. If there is no memory for it,
 * the next request tries again. */
void progress_arm(void)
{
    if (mover == THREAD)
        progress_thread_wake(run_round);
    else if (mover == HOSTS_HOOK && !armed && !in_hook && !atomic_exchange(&armed, true))
        armed = add_hook();
}

void progress_start(void)
{
    if (find_hook()) {
        mover = HOSTS_HOOK;
        return;
    }
    const bool has_wait_loop = job.ranks == 1 || wait_loop_find(); /* or nobody waits for it */
    any_rank_has_thread = !all_say(!job.threaded, job.world);
    if (all_say(job.threaded || has_wait_loop, job.world))
        mover = job.threaded ? THREAD : WAIT_LOOP;
    if (mover == WAIT_LOOP)
        wait_loop_set_hook(progress_nudge);
}

/* MPICH drops its hooks and its locks before it runs the program's last callbacks, which may call
 * collectives. */
void progress_before_finalize(void)
{
#ifndef OPEN_MPI
    if (job.forked || mover == NOTHING || (mover == WAIT_LOOP && !any_rank_has_thread))
        return;
    mover = OWN_POLLS;
    progress_thread_stop();
#endif
}

bool progress_needs_polling(void)
{
    return mover == OWN_POLLS;
}

bool progress_is_hooked(void)
{
    return mover != NOTHING && mover != OWN_POLLS;
}

bool progress_has_thread(void)
{
    return any_rank_has_thread;
}

/* A session may outlive MPI_Finalize, and go on waiting. */
void progress_stop(void)
{
    mover = NOTHING;
    progress_thread_stop();
    wait_loop_set_hook(NULL);
    if (atomic_exchange(&armed, false))
        remove_hook();
    pending_drop_all();
}
