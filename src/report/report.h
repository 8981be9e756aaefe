/* The report of a run, from the ledger of all ranks. */
#pragma once

#include "report/ledger.h"

#include <stdio.h>

/* The rank of the world that others waited for most often. */
typedef struct {
    int rank; /* or NOBODY */
    uint64_t waits;
    double seconds;
} latecomer;

void report_table(FILE *to, const ledger *l, int ranks, latecomer late);
/* False if it could not be written. */
bool report_json(FILE *to, const ledger *l, int ranks, latecomer late);
