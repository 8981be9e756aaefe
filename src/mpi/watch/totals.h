/* This rank's ledger, and the report that is made from all ranks' at the end. */
#pragma once

#include "diagnostics/report.h"

/* Refuses a report file that cannot be written, before the job has used its time. */
bool totals_open(error_text *why);
/* Collective over the world. Of the ranks without single copy, at least one gives a reason. */
void totals_note_single_copy(bool works, const char *why_not);
/* Why the whole job is the host's, which the report gives even if there are no calls. */
void totals_note_aside(const char *why);
void totals_add(const ledger_row *row);
/* Collective over the world. Only the first rank's `late` is used. */
void totals_report(latecomer late);
