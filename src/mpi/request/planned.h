/* A call that runs as a plan over the host's messages. One messenger serves one at a time. */
#pragma once

#include "mpi/comm/context.h"

typedef struct {
    context *context;
    messenger *messenger;
    const call *given;
    choice *choice; /* follows the size that is announced */
    method chosen;  /* for this rank's own size */
    bool blocks;

    enum { ASKING, PEEKING, NOTING, MOVING } stage;
    step telling;   /* the one whose message is peeked at */
    status verdict; /* a failure that is told only once the other ranks have been served */
    call call;      /* the one that is running */
    choice running;
    trial_kind kind;
    uint64_t timed_since;            /* or 0 */
    char *notes, *overflow, *padded; /* or NULL */
    run *run;                        /* or NULL */
} planned;

/* The call and the choice stay where they are until it is destroyed. */
void planned_init(planned *p, context *x, const call *c, choice *made, form shape);
/* Both return STATUS_PENDING until it has ended, which a blocking call never does. Then it may be
 * started again, with the same messenger. Without `may_reduce`, no operands are combined. */
status planned_start(planned *p, messenger *m, bool may_reduce);
status planned_advance(planned *p, bool may_reduce);
void planned_destroy(planned *p);

/* All of that, for a blocking call. */
status planned_run(context *x, const call *c, choice *made);
