/* A call on its chosen path, advanced without blocking. */
#pragma once

#include "host/context.h"
#include "node/posted.h"

typedef struct work {
    path path;
    const call *call;
    team *team;
    const struct work **driver; /* see work_advance; NULL in a blocking call */
    union {
        posting posting;
        run *run;
        offload *offload;
    };
} work;

/* The call stays where it is until the work is destroyed. False without memory. */
bool work_create(work *w, context *x, const call *c, const choice *made, form shape);
/* Both return STATUS_PENDING until it has ended. Then it may be started again. */
status work_start(work *w);
status work_advance(work *w);
void work_destroy(work *w);

/* A blocking call on the p2p path, from start to end. See repeat.c. */
status run_messages(context *x, const call *c, const choice *made);
