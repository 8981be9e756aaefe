/* Counts this rank's calls for the report, and makes the report at the end. */
#pragma once

#include "choose/choose.h"

/* One call, from its start to its end. */
typedef struct {
    collective collective;
    form form;
    choice choice;
    size_t bytes;
    double started;
} entry;

/* Refuses a report file that cannot be written, before the job has used its time. */
bool accounts_open(refusal *why);
double accounts_now(void);
void accounts_begin(entry *e);
void accounts_end(const entry *e);
/* Collective over the world. */
void accounts_close(void);
