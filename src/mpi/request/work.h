/* A call on its chosen path, advanced without blocking. */
#pragma once

#include "exec/shm/eager_halo.h"
#include "mpi/request/planned.h"

typedef struct work {
    context *context;
    const call *call; /* NULL if it has only its eager form */
    choice *choice;
    /* Called once for each start, with nothing entered or locked. It may free the work. */
    void (*ended)(struct work *, status outcome);

    /* The rest is the queue's. */
    bool is_created, is_nonblocking, is_eager, is_halo;
    status outcome;
    struct neighbor_call *neighbors; /* in place of the plan; or NULL */
    union {
        transfer transfer;
        eager_transfer eager;
        halo_transfer halo;
        planned planned;
        struct {
            call fitted;
            offload *offload;
        };
    };
    STAILQ_ENTRY(work) link;
} work;

/* The call and the choice stay where they are until the work is destroyed. */
void work_init(work *w, context *x, const call *c, choice *made, void (*ended)(work *, status));
/* The same where the caller has set the blocks of w->eager, or between neighbours of w->halo. */
void work_init_eager(work *w, context *x, collective which, choice *made,
                     void (*ended)(work *, status));
/* Goes as far as it can without running any of the program's code. It may end at once. */
void work_start(work *w);
/* For work that has been started, and may have ended since. */
void work_advance(work *w);
/* The same for one turn of a wait, which may spin for a moment. */
void work_await(work *w);
/* The same for whatever the context has, without running any of the program's code. */
void context_advance(context *x);
/* Not while it is pending. */
void work_destroy(work *w);
