#include "mpi/watch/sampling.h"

#include "mpi/host/job.h"
#include "mpi/watch/clock.h"

enum { WINDOW = 32, ALWAYS_TIMED = 256 };

sampler sampling;
static void (*poll_unseen)(void);

static void poll_and_count(void)
{
    if (sampling.polls < POLLS_OF_A_LONG_WAIT && ++sampling.polls == POLLS_OF_A_LONG_WAIT)
        sampling.wait_began = clock_now();
    poll_unseen();
}

void sampling_start(void)
{
    if (!(sampling.is_on = !job.threaded && !job.node.crowded))
        return;
    poll_unseen = job.node.poll;
    job.node.poll = poll_and_count;
}

void sampling_note(watch *w, double now)
{
    const uint64_t calls = w->counted_calls - w->stream.calls;
    if (!sampling.is_on || calls < WINDOW)
        return;
    w->stream.is_dense =
        w->counted_calls > ALWAYS_TIMED && now - w->stream.time < DENSE_SPACING * (double)calls;
    w->stream.calls = w->counted_calls;
    w->stream.time = now;
}
