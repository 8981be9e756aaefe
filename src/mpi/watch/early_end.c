/* A signal's handler may do next to nothing, so on the first rank a sleeping thread does the work.
 */
#include "mpi/watch/early_end.h"

#include "mpi/host/job.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* In milliseconds. The handler's patience has an end, since it may hold a lock of the C library. */
enum { FIRST_PAUSE = 250, LONGEST_PAUSE = 60000, PATIENCE = 5000, GLANCE = 2, HEAD_START = 100 };

static void (*leave_behind)(const char *until, bool is_end); /* NULL once that is done */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t process; /* and not a child of it */

static pthread_t scribe;
static sem_t bell;
static struct sigaction before;
static bool has_scribe, takes_notes;
static atomic_bool is_terminated, has_left;

static void pause_for(long milliseconds)
{
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
}

static void leave_now(const char *until, bool is_end)
{
    pthread_mutex_lock(&lock);
    if (leave_behind && until)
        leave_behind(until, is_end);
    if (is_end)
        leave_behind = NULL;
    pthread_mutex_unlock(&lock);
}

static bool bell_rings_within(long milliseconds)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    const long nanoseconds = until.tv_nsec + milliseconds % 1000 * 1000000;
    until.tv_sec += milliseconds / 1000 + nanoseconds / 1000000000;
    until.tv_nsec = nanoseconds % 1000000000;
    return !sem_timedwait(&bell, &until);
}

static void *keep_notes(void *unused)
{
    for (size_t pause = FIRST_PAUSE; !bell_rings_within((long)pause);
         pause = smaller(2 * pause, LONGEST_PAUSE))
        if (takes_notes)
            leave_now("a note on the way", false);
    if (is_terminated)
        leave_now("SIGTERM", true);
    has_left = true;
    return unused;
}

static void on_termination(int number, siginfo_t *cause, void *state)
{
    const int error = errno;
    if (getpid() == process) {
        is_terminated = true;
        sem_post(&bell);
        for (int waited = 0; waited < PATIENCE && !has_left; waited += GLANCE)
            pause_for(GLANCE);
    }
    errno = error;
    if (before.sa_flags & SA_SIGINFO) {
        before.sa_sigaction(number, cause, state);
    } else if (before.sa_handler != SIG_DFL) {
        before.sa_handler(number);
    } else {
        struct sigaction now; /* a later handler of the program's may have called this one */
        if (!sigaction(number, NULL, &now) && now.sa_sigaction == on_termination) {
            sigaction(number, &before, NULL);
            raise(number);
        }
    }
}

static void start_scribe(void)
{
    sigset_t all, usual;
    sigfillset(&all);
    sem_init(&bell, 0, 0);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    has_scribe = !pthread_create(&scribe, NULL, keep_notes, NULL);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    sigaction(SIGTERM, NULL, &before);
    const struct sigaction own = {.sa_sigaction = on_termination,
                                  .sa_mask = before.sa_mask,
                                  .sa_flags = before.sa_flags | SA_SIGINFO};
    if (has_scribe && before.sa_handler != SIG_IGN)
        sigaction(SIGTERM, &own, NULL);
}

static void on_exit_without_finalize(void)
{
    int finalized;
    if (!PMPI_Finalized(&finalized) && !finalized)
        early_end("exit");
}

void early_end_prepare(void (*leave)(const char *until, bool is_end), bool keeps_notes)
{
    if (process)
        return;
    process = getpid();
    leave_behind = leave;
    takes_notes = keeps_notes;
    atexit(on_exit_without_finalize);
    if (job.rank == 0)
        start_scribe();
}

/* Where all ranks end at once, the lowest takes the others with it before they speak. */
void early_end(const char *until)
{
    if (getpid() != process)
        return;
    for (int rank = job.rank; rank && leave_behind; rank /= 2)
        pause_for(HEAD_START);
    leave_now(until, true);
}

void early_end_cancel(void)
{
    struct sigaction now;
    leave_now(NULL, true);
    if (!has_scribe)
        return;
    has_scribe = false;
    sem_post(&bell);
    pthread_join(scribe, NULL);
    if (!sigaction(SIGTERM, NULL, &now) && now.sa_sigaction == on_termination)
        sigaction(SIGTERM, &before, NULL);
}
