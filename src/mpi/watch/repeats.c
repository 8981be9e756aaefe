#include "mpi/watch/repeats.h"

#include "mpi/datatype/datatype.h"
#include "mpi/watch/clock.h"

#include <stdlib.h>

enum { WINDOW = 32, ALWAYS_TIMED = 256, MOST_BLOCK_BYTES = 1 << 10 };

repeat_state repeats;
static void (*poll_unseen)(void);

static void poll_and_count(void)
{
    if (repeats.polls < POLLS_OF_A_LONG_WAIT && ++repeats.polls == POLLS_OF_A_LONG_WAIT)
        repeats.wait_began = clock_now();
    poll_unseen();
}

void repeats_start(void)
{
    if (!(repeats.is_on = !job.threaded && !job.node.crowded))
        return;
    poll_unseen = job.node.poll;
    job.node.poll = poll_and_count;
}

static void look_at_stream(watch *w, double now)
{
    const uint64_t calls = w->counted_calls - w->stream.calls;
    if (calls < WINDOW)
        return;
    const bool is_dense = w->counted_calls > ALWAYS_TIMED && !w->context->can.hints &&
                          now - w->stream.time < DENSE_SPACING * (double)calls;
    if (is_dense && !w->repeats)
        w->repeats = calloc(1 << REPEAT_BITS, sizeof *w->repeats);
    w->stream.is_dense = is_dense && w->repeats;
    w->stream.calls = w->counted_calls;
    w->stream.time = now;
}

/* The handle of a derived type may come back for another. A side that is not used has none. */
static bool keeps_its_meaning(MPI_Datatype type)
{
    return !type || type == MPI_DATATYPE_NULL || datatype_if_predefined(type);
}

void repeats_note(watch *w, const repeat *r, double now)
{
    look_at_stream(w, now);
    if (r && w->stream.is_dense && r->block_bytes <= MOST_BLOCK_BYTES &&
        keeps_its_meaning(r->send_type) && keeps_its_meaning(r->receive_type))
        *repeat_place(w, r->site) = *r;
}

void repeat_note_wait(const repeat *r)
{
    const visit v = {r->tally, repeats.wait_began, clock_now(), .weight = 1};
    r->tally->sums.seconds += v.left - v.arrived;
    lateness_note(r->watch, v, r->is_root);
    look_at_stream(r->watch, v.left);
}
