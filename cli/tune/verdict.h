/* What the races come to: a rules file, or the audit of one. */
#pragma once

#include "tune/agenda.h"
#include "tune/race.h"

#include <stdio.h>

typedef struct {
    char host[128];
    int ranks, nodes;
    link_model link;
    race *races[CALL_KINDS][MOST_SIZES]; /* by rising size; NULL from the first that was not run */
    size_t measured, skipped;            /* cells */
} tuning;

/* Takes a tuning. */
bool write_rules(const void *what, FILE *to);
size_t count_rules(const tuning *t);
/* Takes the first entrants for the audited rules. Returns how many cells are surely more than 10%
 * slower than other rules would make them. */
size_t print_audit(const tuning *t, FILE *to);
