/* Counts calls by what they were and how they ran. */
#pragma once

#include "select/select.h"

typedef struct {
    collective collective;
    form form;
    path path;
    char algorithm[32], reason[96]; /* may be empty */
} ledger_key;

/* Plain data, so that ranks can send it to each other. */
typedef struct {
    ledger_key key;
    uint64_t calls, bytes;
    uint64_t fast_calls; /* those that had been resolved before */
    double seconds;
    double waiting; /* those of the seconds in which some rank had not arrived */
} ledger_row;

/* All zeros is an empty ledger. Its rows are kept in order. */
typedef struct {
    ledger_row *rows;
    size_t count, room;
} ledger;

ledger_row ledger_row_for(collective which, form shape, const choice *made);
/* Adds to the row with the same key, or makes one. False without memory. */
bool ledger_add(ledger *l, const ledger_row *row);
void ledger_free(ledger *l);
