/* Times one cell on both sides.
 *
 * For a sample, each rank rewrites its send buffer, meets the others at the gate, and makes one
 * call at an agreed clock time. All meet again before they check, so that no check competes with a
 * call. The sample lasts from the first start to the last end. The sides take turns. */
#pragma once

#include "bench/ranks/gate.h"
#include "bench/results.h"

/* Collective. Fills in the figures of a cell whose collective and bytes are set, the same on all
 * ranks. */
void measure_cell(gate *g, MPI_Comm comm, const bench_method *method, cell *c);
