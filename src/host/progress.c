#include "host/progress.h"

#include "host/errors.h"
#include "host/functions.h"
#include "host/job.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool locked; /* stands in for the mutex in a job without threads */
static pending *oldest, **after_newest = &oldest;
static atomic_bool has_pending;

void progress_lock(void)
{
    if (job.threaded)
        pthread_mutex_lock(&lock);
    else
        locked = true;
}

/* Fails too when Tutti's own call to the host has led back to the hook. */
static bool try_lock(void)
{
    return job.threaded ? pthread_mutex_trylock(&lock) == 0 : !locked && (locked = true);
}

void progress_unlock(void)
{
    if (job.threaded)
        pthread_mutex_unlock(&lock);
    else
        locked = false;
}

/* Returns how many ended. */
static int advance_all(void)
{
    int ended = 0;
    pending **link = &oldest;
    for (pending *p; (p = *link);)
        if (p->advance(p)) {
            *link = p->next;
            p->finish(p);
            ended++;
        } else {
            link = &p->next;
        }
    after_newest = link;
    atomic_store_explicit(&has_pending, oldest != NULL, memory_order_relaxed);
    return ended;
}

#ifdef HAS_ASYNC_THINGS

/* Intel MPI has MPICH's ABI, but not these functions. */
#pragma weak PMPIX_Async_start
#pragma weak PMPIX_Request_is_complete

/* MPICH polls a hook until it says that it is done. */
static bool armed, finalizing;
static _Thread_local bool in_hook;

static int hook(MPIX_Async_thing thing)
{
    (void)thing;
    if (!try_lock())
        return MPIX_ASYNC_NOPROGRESS;
    in_hook = true;
    advance_all();
    in_hook = false;
    const bool again = armed = oldest && !finalizing;
    progress_unlock();
    return again ? MPIX_ASYNC_NOPROGRESS : MPIX_ASYNC_DONE;
}

static void arm(void)
{
    if (!armed && progress_is_hooked())
        armed = PMPIX_Async_start(hook, NULL, MPIX_STREAM_NULL) == MPI_SUCCESS;
}

void progress_start(void) {}

/* MPICH drops its hooks before it runs the program's last callbacks, which may call collectives. */
void progress_before_finalize(void)
{
    finalizing = true;
}

bool progress_without_hook(void)
{
    if (!finalizing || !try_lock())
        return false;
    advance_all();
    const bool more = oldest != NULL;
    progress_unlock();
    return more;
}

void progress_stop(void)
{
    oldest = NULL; /* a session may outlive MPI_Finalize, and go on waiting */
}

bool progress_is_hooked(void)
{
    return PMPIX_Async_start && !finalizing;
}

/* MPICH's progress loop must not be entered from its hook. */
int progress_test_some(int count, MPI_Request *requests, int *ended_count, int *ended)
{
    *ended_count = 0;
    if (!in_hook)
        return PMPI_Testsome(count, requests, ended_count, ended, MPI_STATUSES_IGNORE);
    int error = MPI_SUCCESS;
    for (int i = 0; i < count; i++)
        if (PMPIX_Request_is_complete(requests[i])) {
            error |= PMPI_Wait(&requests[i], MPI_STATUS_IGNORE);
            ended[(*ended_count)++] = i;
        }
    return error;
}

#else

/* Open MPI polls a hook from when it is registered. MPICH before 4.3 has none. */
typedef int registrar(int (*hook)(void));
static bool hooked, armed;

static int hook(void)
{
    if (!atomic_load_explicit(&has_pending, memory_order_relaxed) || !try_lock())
        return 0;
    const int ended = advance_all();
    progress_unlock();
    return ended;
}

static bool call_registrar(const char *name)
{
    const void *const symbol = dlsym(RTLD_NEXT, name);
    registrar *function;
    memcpy(&function, &symbol, sizeof function);
    return function && function(hook) == 0;
}

/* Not before it is needed, since the host then calls it in every wait. */
static void arm(void)
{
    if (!armed && !(armed = call_registrar("opal_progress_register")))
        abort_job("the host MPI refused a progress hook");
}

void progress_start(void)
{
#ifdef OPEN_MPI /* the standard ABI promises no hook, whichever MPI is behind it */
    hooked = dlsym(RTLD_NEXT, "opal_progress_register");
#endif
}

void progress_before_finalize(void) {}

void progress_stop(void)
{
    if (armed)
        call_registrar("opal_progress_unregister");
}

bool progress_is_hooked(void)
{
    return hooked;
}

int progress_test_some(int count, MPI_Request *requests, int *ended_count, int *ended)
{
    MPI_Status *volatile const ignored = MPI_STATUSES_IGNORE; /* GCC takes it for an array */
    *ended_count = 0;
    return PMPI_Testsome(count, requests, ended_count, ended, ignored);
}

#endif

void progress_add(pending *p)
{
    p->next = NULL;
    *after_newest = p;
    after_newest = &p->next;
    atomic_store_explicit(&has_pending, true, memory_order_relaxed);
    arm();
}
