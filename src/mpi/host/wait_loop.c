#include "mpi/host/wait_loop.h"

#include "base/environment.h"
#include "mpi/host/agree.h"
#include "mpi/host/imports.h"
#include "mpi/host/intel.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#define HOST_LIBRARY "libmpi?(ch|_abi).so*"

static atomic_bool was_reached;

static void note_arrival(void)
{
    was_reached = true;
}

static void (*_Atomic hook)(void);

static void run_hook(void)
{
    void (*const function)(void) = atomic_load_explicit(&hook, memory_order_relaxed);
    if (function)
        function();
}

void wait_loop_set_hook(void (*function)(void))
{
    hook = function;
}

/* ---- MPICH on UCX ---- */

typedef unsigned worker_progress(void *worker);
static any_function *ucx_progress;

/* UCX's callbacks have returned by then, so the host may be entered again. */
static unsigned progress_and_hook(void *worker)
{
    const unsigned events = ((worker_progress *)ucx_progress)(worker);
    if (!events)
        run_hook();
    return events;
}

static void probe_in_vain(void)
{
    int found;
    HOST_IPROBE(job.rank, JOB_TAG, job.world, &found, MPI_STATUS_IGNORE);
}

static bool hooks_ucx(void)
{
    probe_in_vain(); /* binds the import, if the host uses it */
    if (!ucx_progress && !import_redirect(HOST_LIBRARY, "ucp_worker_progress",
                                          (any_function *)progress_and_hook, &ucx_progress))
        return false;
    for (int tries = 0; tries < 1000 && !was_reached; tries++)
        probe_in_vain();
    return was_reached;
}

/* ---- Intel MPI ---- */

/* They make it call sched_yield after each idle turn of a wait. A user's own values stay. */
static struct {
    const char *name, *value;
    bool is_ours;
} variables[] = {{"I_MPI_THREAD_YIELD", "2", false}, {"I_MPI_SPIN_COUNT", "1", false}};
static bool yield_is_redirected;

/* Left alone, the host would yield only on a crowded node. */
static int hook_and_yield(void)
{
    enum { CALLS_BETWEEN_YIELDS = 64 };
    static _Thread_local unsigned calls;
    run_hook();
    const bool yields =
        !variables[0].is_ours || job.node.crowded || ++calls % CALLS_BETWEEN_YIELDS == 0;
    return yields ? sched_yield() : 0;
}

void wait_loop_prepare(void)
{
    any_function *unbound;
    if (yield_is_redirected || !host_is_intel() || host_splits_threads() ||
        text_matches(getenv("TUTTI_DISABLE"), SWITCHED_ON) ||
        text_matches(getenv("I_MPI_WAIT_MODE"), SWITCHED_ON) || /* it sleeps instead */
        !import_redirect(HOST_LIBRARY, "sched_yield", (any_function *)hook_and_yield, &unbound))
        return;
    yield_is_redirected = true;
    for (size_t i = 0; i < LENGTH(variables) && !getenv(variables[i].name); i++)
        variables[i].is_ours = !setenv(variables[i].name, variables[i].value, false);
}

void wait_loop_tidy(void)
{
    for (size_t i = 0; i < LENGTH(variables); i++)
        if (variables[i].is_ours)
            unsetenv(variables[i].name);
}

/* Only a real wait yields. So ranks pair up, and each in turn keeps the other waiting, for longer
 * and longer until that shows. An odd one out goes by the others' word. */
static bool hooks_yield(void)
{
    enum { SHORTEST_MICROSECONDS = 50, LONGEST_MICROSECONDS = 20000 };
    const int other = job.rank ^ 1;
    bool seen = false;
    for (unsigned delay = SHORTEST_MICROSECONDS; !seen && delay <= LONGEST_MICROSECONDS;
         delay *= 4) {
        for (int waiter = 0; other < job.ranks && waiter < 2; waiter++)
            if (job.rank % 2 == waiter) {
                PMPI_Recv(NULL, 0, MPI_BYTE, other, JOB_TAG, job.world, MPI_STATUS_IGNORE);
            } else {
                usleep(delay);
                PMPI_Send(NULL, 0, MPI_BYTE, other, JOB_TAG, job.world);
            }
        seen = all_say(was_reached || other >= job.ranks, job.world);
    }
    return seen;
}

bool wait_loop_find(void)
{
    const bool yields = all_say(yield_is_redirected, job.world);
    hook = note_arrival;
    const bool found = yields ? hooks_yield() : hooks_ucx();
    hook = NULL;
    return found;
}
