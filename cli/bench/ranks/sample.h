/* Times one call. Each rank rewrites its send buffer, meets the others at the gate, and makes the
 * call at an agreed clock time. All meet again before they check, so that no check competes with a
 * call. The sample lasts from the first start to the last end. */
#pragma once

#include "bench/ranks/gate.h"
#include "bench/ranks/workload.h"

enum { MOST_ROOTS = 4 };

typedef struct {
    gate *gate;
    workload work;
    int roots; /* they take turns, and are spread over the ranks */
    int salt;
    int64_t clock; /* when the last sample ended; the same on all ranks */
} sampler;

/* Collective. False on all ranks if the buffers are too large. Free `work` either way. */
bool sampler_open(sampler *s, gate *g, const cell *of, const bench_method *method, MPI_Comm comm);
void sampler_choose_root(sampler *s, int turn);
/* Collective. Nanoseconds, the same on all ranks. Sets *wrong if this rank's result is. */
double take_sample(sampler *s, const entry_point *entry, MPI_Request *request, int64_t work_ns,
                   bool *wrong);
