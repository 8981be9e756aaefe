/* The runner's transport, over the host's sends and receives on Tutti's private communicator. */
#pragma once

#include "run/run.h"

/* Each receiver picks its own tag for a context, so no tag needs agreeing on. */
typedef struct {
    int world_rank, tag;
} address;

typedef struct {
    transport transport; /* first, so that its functions can find the rest */
    const address *peers;
    int peer_count;
    int tag, tag_offset;
    runner *runner;
    bool must_yield;               /* cores are scarce, and the host would spin on one */
    struct repeat *repeats;        /* for blocking calls: see repeat.h. Made on first use */
    const struct work *drivers[2]; /* for requests: of the runner, and of the context's lane */
} messenger;

/* `tag_offset`, 0 or 1, picks one of each rank's pair of tags. */
void messenger_init(messenger *m, const address *peers, int peer_count, int tag, int tag_offset);
/* Made on first use. NULL without memory. */
runner *messenger_runner(messenger *m);
/* One turn of a wait in which the host is being polled. */
void messenger_idle(const messenger *m);
void messenger_free(messenger *m);
