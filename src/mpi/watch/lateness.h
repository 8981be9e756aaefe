/* Finds how long blocking calls waited for late ranks. Each rank notes when it arrived, and the
 * notes are compared in batches, long after the calls, with nobody waiting for the result. */
#pragma once

#include "diagnostics/report.h"
#include "mpi/watch/watch.h"

typedef struct {
    collective collective;
    const choice *made;
    bool is_root;
    double arrived, left; /* on this node's clock */
} visit;

/* Collective over the world. Sets the nodes' clocks against the first. */
void lateness_start(void);
void lateness_note(watch *w, const visit *v);
/* Compares the notes that are left. */
void lateness_flush(watch *w);
/* Collective over the world, after the last agreement. The answer is the first rank's. */
latecomer lateness_stop(void);

double monotonic_seconds(void);
