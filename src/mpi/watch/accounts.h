/* Follows each call from its start to its end, for --report, --check and --timeout. */
#pragma once

#include "mpi/datatype/arguments.h"
#include "mpi/watch/timeout.h"

/* One call. It may be copied. */
typedef struct {
    collective collective;
    choice choice;
    form form;
    size_t bytes;
    bool is_fast;
    const context *own_context; /* of a persistent request, or NULL */

    /* Set by the functions below, and only if job.settings.watched. */
    double started;
    watch *watch; /* or NULL */
    bool is_root;
    ticket ticket;
} entry;

/* Refuses what cannot work, before the job has used its time. */
bool accounts_open(error_text *why);
/* Both are collective over the world, which must be set up. A job with no world is not
 * started, and gets only a report. */
void accounts_start(void);
void accounts_close(void);

/* For a call, and for each start of a persistent request. */
void accounts_begin(entry *e);
/* If job.settings.watched, once the call has a context. With --check it may wait, or end the job.
 */
void accounts_enter(entry *e, context *x, const arguments *a);

void accounts_end(const entry *e);
/* Ends a call that has failed, and is not counted. */
void accounts_abandon(const entry *e);
/* Ends the call that made a persistent request. The entry then stands for its starts. */
void accounts_persist(entry *e, const context *own);
