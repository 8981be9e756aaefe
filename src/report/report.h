/* The report of a run, from the ledger of all ranks. */
#pragma once

#include "report/ledger.h"

#include <stdio.h>

void report_table(FILE *to, const ledger *l, int ranks);
/* False if it could not be written. */
bool report_json(FILE *to, const ledger *l, int ranks);
