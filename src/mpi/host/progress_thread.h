/* A thread that moves pending work, where the host has no hook but lets any thread call it. It
 * shares the rank's processor, so it sleeps nearly always, and leaves the rest to Tutti's waits. */
#pragma once

#include <stdbool.h>

typedef enum { NO_WORK, WORK_STALLED, WORK_MOVED } round_outcome;

/* After work has been left pending, where `round` will find it. The first call starts the thread.
 */
void progress_thread_wake(round_outcome (*round)(void));
void progress_thread_stop(void);
