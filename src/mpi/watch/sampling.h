/* Reading the clock twice would cost half as much as the shortest calls. So where those follow each
 * other densely, only some are timed, and all that turn out to wait for long. */
#pragma once

#include "mpi/watch/watch.h"

#define DENSE_SPACING 2e-6
/* A call that lasts longer says nothing of others. */
#define LONGEST_SAMPLE 20e-6

typedef struct {
    bool is_on;
    unsigned polls;    /* since the untimed call began */
    double wait_began; /* once they are many */
} sampler;

enum { POLLS_OF_A_LONG_WAIT = 32, MOST_UNTIMED_BYTES = 8 << 10, ONE_IN_BITS = 5 };
extern sampler sampling;

/* Turns it on, where one thread calls and waits spin. */
void sampling_start(void);
/* After a call that was timed. */
void sampling_note(watch *w, double now);

/* For a call in shared memory. The ranks pick the same ones, in no rhythm that a program has. */
ALWAYS_INLINE bool sampling_skips(const watch *w, size_t bytes)
{
    sampling.polls = 0;
    return w->stream.is_dense && bytes <= MOST_UNTIMED_BYTES &&
           hash_bits(w->counted_calls, ONE_IN_BITS);
}

ALWAYS_INLINE bool sampling_saw_wait(void)
{
    return sampling.polls >= POLLS_OF_A_LONG_WAIT;
}
