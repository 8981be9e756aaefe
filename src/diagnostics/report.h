/* The report of a run, from the ledger of all ranks. */
#pragma once

#include "diagnostics/comparison.h"
#include "shm/chooser.h"

#include <stdio.h>

/* A rank of the world, and the waiting that it caused. */
typedef struct {
    int rank; /* or NOBODY */
    uint64_t waits;
    double seconds;
} latecomer;

/* What a report says beside the calls. */
typedef struct {
    int ranks;
    double run_seconds;
    latecomer most_waited_for, most_often_late;
    const char *aside; /* why the whole job went to the host, or NULL */
    struct {
        int ranks;
        char reason[128];
    } single_copy_off;
    /* Unless NULL, why the report comes before MPI_Finalize. It then has one rank's calls. */
    const char *cut_short;
    int lone_rank;
    const comparison *comparison; /* or NULL */
    scoreboard *scoreboard;       /* the reporting rank's; or NULL */
} report_facts;

typedef struct {
    report_facts facts;
    int counted_ranks;
    ledger paths, sizes;
    ledger sites; /* the costliest first */
    ledger_sums all, blocking;
    verdict verdict; /* if there is a comparison */
} report;

/* Reading debug information may take seconds. False without memory; free it either way. */
bool report_make(report *r, const ledger *calls, const report_facts *facts, bool finds_lines);
void report_free(report *r);

/* The part of the run that the ranks spent in blocking collectives. */
double report_share(const report *r);

void report_table(FILE *to, const report *r);
void report_comparison(FILE *to, const report *r);
/* For the caller to free. NULL without memory. */
char *report_json(const report *r);
