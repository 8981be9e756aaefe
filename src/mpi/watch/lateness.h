/* Finds how long blocking calls waited for late ranks. Each rank notes when it arrived, and the
 * notes are compared in batches, long after the calls, with nobody waiting for the result. */
#pragma once

#include "diagnostics/report.h"
#include "mpi/watch/tallies.h"
#include "mpi/watch/trace.h"
#include "mpi/watch/turns.h"

/* From the top: a time, whether that is only the latest possible, and a rank of the world. So the
 * greatest came last. */
typedef int64_t arrival;

/* Calls that come closer than this need not all be timed. */
#define DENSE_SPACING 2e-6

/* A call that this rank has timed. */
typedef struct {
    call_tally *tally;
    double arrived, left;
    trace_place traced;
    uint32_t weight; /* how many calls it stands for */
    call_turn turn;
    uint32_t place; /* of its last rank's arrival. If it has a root, that one's follows */
} visit;

/* Always sent whole, so that a program whose ranks make different calls still ends. */
typedef struct arrivals {
    agreement agreement; /* first, so that its function can find the rest */
    size_t count, room, next_look;
    size_t dated; /* those from here on await their time */
    visit *visits;
    size_t visit_count;
    arrival shared[];
} arrivals;

void lateness_start(void);
/* Compares the notes that are left. */
void lateness_flush(watch *w);
/* Moves the comparisons on, and makes room for more notes. */
void lateness_advance(watch *w);
/* Collective over the world, after the last agreement. The answer is the first rank's. */
void lateness_stop(report_facts *facts);

/* For a call that was timed. */
void lateness_note(watch *w, visit v, bool is_root);

/* For one that was not. Its arrival lies between those of the timed calls around it. */
ALWAYS_INLINE void lateness_note_untimed(watch *w, bool has_root, bool is_root)
{
    if (!w->arrivals || w->arrivals->count >= w->arrivals->next_look)
        lateness_advance(w);
    arrivals *const batch = w->arrivals;
    batch->shared[batch->count] = true;
    batch->shared[batch->count + 1] = is_root;
    batch->count += 1u + has_root;
}
