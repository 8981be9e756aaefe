/* The Trace Event Format, which Perfetto opens. Each rank is a process, with a track for each
 * thread.
 */
#pragma once

#include "diagnostics/ledger.h"

#include <stdio.h>

typedef struct {
    collective collective;
    form form;
    const char *how;          /* the algorithm, or the path */
    const char *communicator; /* printable, and shorter than COMMUNICATOR_BYTES */
    size_t bytes;
    int rank, track;
    size_t number;               /* unique in the rank */
    double began, waited, ended; /* in seconds of the job. The waiting lasts until the second */
} traced_call;

void trace_print_head(FILE *to);
/* Before the rank's calls. `last_kept` is when the last of those ended. */
void trace_print_rank(FILE *to, int rank, uint64_t dropped, double last_kept);
void trace_print_call(FILE *to, const traced_call *c);
/* `cut_short` may be NULL. */
void trace_print_tail(FILE *to, uint64_t dropped, const char *cut_short);
