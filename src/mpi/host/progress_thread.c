#include "mpi/host/progress_thread.h"

#include "base/text.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

/* It goes on for a while without work, since waking it costs more than a short collective. */
enum { SHORTEST_MICROSECONDS = 16, LONGEST_MICROSECONDS = 1024, IDLE_ROUNDS = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the next three */
static pthread_t thread;
static bool is_running;
static round_outcome (*run_round)(void);

static sem_t bell;
static atomic_bool is_awake, must_stop;

/* Work that came before the flag fell has rung no bell, so one more round must find none. */
static void park(void)
{
    is_awake = false;
    if (run_round() == NO_WORK)
        sem_wait(&bell);
    is_awake = true;
}

static void *run(void *unused)
{
    is_awake = true;
    for (unsigned pause = LONGEST_MICROSECONDS, idle = 0; usleep(pause), !must_stop;) {
        const round_outcome outcome = run_round();
        pause = outcome == WORK_MOVED ? SHORTEST_MICROSECONDS
                                      : (unsigned)smaller(2 * (size_t)pause, LONGEST_MICROSECONDS);
        idle = outcome == NO_WORK ? idle + 1 : 0;
        if (idle >= IDLE_ROUNDS) {
            park();
            idle = 0;
        }
    }
    return unused;
}

/* The program's signals are for its own threads. */
static void start(round_outcome (*round)(void))
{
    static bool has_warned;
    sigset_t all, before;
    sigfillset(&all);
    sem_init(&bell, false, 0);
    run_round = round;
    must_stop = false;
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!(is_running = !error) && !has_warned)
        log_line("cannot start a progress thread, and will try again: %s", strerror(error));
    has_warned |= !is_running;
}

void progress_thread_wake(round_outcome (*round)(void))
{
    if (is_awake)
        return;
    pthread_mutex_lock(&lock);
    if (is_running)
        sem_post(&bell);
    else
        start(round);
    pthread_mutex_unlock(&lock);
}

void progress_thread_stop(void)
{
    pthread_mutex_lock(&lock);
    const bool was_running = is_running;
    pthread_mutex_unlock(&lock);
    if (!was_running)
        return;
    must_stop = true;
    sem_post(&bell);
    pthread_join(thread, NULL);
    is_running = false;
    is_awake = false;
}
