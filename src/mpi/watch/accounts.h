/* Follows each call from its start to its end, for the options that watch calls. */
#pragma once

#include "mpi/watch/clock.h"
#include "mpi/watch/timeout.h"
#include "mpi/watch/turns.h"

/* One call. It may be copied. */
typedef struct {
    collective collective;
    choice choice;
    form form;
    size_t bytes;
    bool is_fast;
    const context *own_context; /* of a persistent request, or NULL */

    /* Set by the functions below, and only if job.settings.watched. */
    const arguments *arguments; /* until the function returns */
    const struct site *site;
    const char *communicator; /* its name, or NULL so far */
    size_t blocks;            /* that the bytes are made of; 0 while those are not known */
    double started;
    watch *watch; /* or NULL */
    bool is_root;
    call_turn turn;
    ticket ticket;
} entry;

/* Refuses what cannot work, before the job has used its time. */
bool accounts_open(error_text *why);
/* Both are collective over the world, which must be set up. A job with no world is not
 * started, and gets only a report. */
void accounts_start(void);
void accounts_close(void);

/* Begins a watched call. `a` must lie on the stack of the function that returns to that address. */
void accounts_call(entry *e, const arguments *a, const void *returns_to);
/* Begins each start of a persistent request. */
void accounts_begin(entry *e);
/* If job.settings.watched, once the call has a context. With --check it may wait, or end the job.
 */
void accounts_enter(entry *e, context *x, const arguments *a);

void accounts_end(const entry *e);
/* Around the host's version of a watched call. */
void accounts_hand_on(entry *e);
void accounts_end_on_host(entry *e, const arguments *a, int code);
/* Ends a call that has failed, and is not counted. */
void accounts_abandon(const entry *e);
/* Ends the call that made a persistent request. The entry then stands for its starts. */
void accounts_persist(entry *e, const context *own);
