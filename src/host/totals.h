/* This rank's ledger, and the report that is made from all ranks' at the end. */
#pragma once

#include "report/report.h"

/* Refuses a report file that cannot be written, before the job has used its time. */
bool totals_open(refusal *why);
void totals_add(const ledger_row *row);
/* Collective over the world. Only the first rank's `late` is used. */
void totals_report(latecomer late);
