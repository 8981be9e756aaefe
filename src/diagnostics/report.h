/* The report of a run, from the ledger of all ranks. */
#pragma once

#include "diagnostics/ledger.h"

#include <stdio.h>

/* The rank of the world that others waited for most often. */
typedef struct {
    int rank; /* or NOBODY */
    uint64_t waits;
    double seconds;
} latecomer;

/* What a report says beside the calls. */
typedef struct {
    int ranks;
    latecomer late;
    const char *aside; /* why the whole job went to the host, or NULL */
    struct {
        int ranks;
        char reason[128];
    } single_copy_off;
} report_facts;

void report_table(FILE *to, const ledger *l, const report_facts *facts);
/* False if it could not be written. */
bool report_json(FILE *to, const ledger *l, const report_facts *facts);
