/* Runs the shared-memory code itself for all ranks of a scenario, as coroutines on one pool. A rank
 * may lose its turn at each step that another can notice. */
#pragma once

#include "verify/scenario.h"
#include "verify/shm/messages.h"

typedef enum { RUN_BLOCKING, RUN_NONBLOCKING, RUN_EAGER, RUN_FORMS } run_form;

typedef struct {
    const scenario *scenario;
    const method *how;
    run_form form; /* with RUN_EAGER, about half of the calls take the eager form where it suits */
    int calls;     /* one after the other, with no barrier */
    bool checks_data;
    /* Of the ranks that can go on, the one with the least turn does. The watcher may change them.
     */
    uint64_t *turns;
    void (*watch)(int rank, const shm_event *e, live_message *subject);
    bool always_progresses; /* as in a node */
} shm_trial;

/* A failure names the rank and the call. */
bool shm_trial_run(const shm_trial *t, error_text *why);
