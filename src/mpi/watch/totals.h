/* What --report, --compare and --trace leave behind: made from all ranks' tallies at the end. */
#pragma once

#include "base/text.h"

/* Refuses a file that cannot be written, before the job has used its time. */
bool totals_open(error_text *why);
/* Collective over the world. Until then, only the first rank knows the files. */
void totals_start(void);
/* Collective over the world. Of the ranks without single copy, at least one gives a reason. */
void totals_note_single_copy(bool works, const char *why_not);
/* Why the whole job is the host's, which the report gives even if there are no calls. */
void totals_note_aside(const char *why);
/* Collective over the world. `ended` is when the program called MPI_Finalize. */
void totals_report(double ended, bool knows_lateness);
