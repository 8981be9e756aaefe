/* Times one cell on both sides, which take turns. */
#pragma once

#include "bench/ranks/gate.h"
#include "bench/results.h"

/* Collective. Fills in the figures of a cell whose collective and bytes are set, the same on all
 * ranks. */
void measure_cell(gate *g, MPI_Comm comm, const bench_method *method, cell *c);
