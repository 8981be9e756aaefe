/* Follows each message from its claim until its last reader has finished it. Its memory is poisoned
 * before and after, so a look that comes too early or too late spoils a result. */
#pragma once

#include "base/text.h"
#include "shm/observer.h"

typedef struct live_message {
    int sender;
    step_number step;
    char *data;
    size_t bytes;
    const slot *slot;
    int readers_left;
    bool is_published;
    /* For the clock. */
    struct flag {
        uint64_t set_at, fetches;
    } flags[2]; /* the stamp, and any within */
    TAILQ_ENTRY(live_message) link;
    struct {
        bool may_read;
        bool has_seen[2];         /* the flag, since it was last set */
        const void *last_fetched; /* in the first rank of each cache: by any of its ranks */
    } by_rank[];
} live_message;

typedef struct {
    int ranks;
    TAILQ_HEAD(message_list, live_message) * by_sender; /* oldest first */
    step_number *finished;                              /* by rank */
    int last_found; /* ranks go through their senders in order */
} live_messages;

bool live_messages_open(live_messages *all, int ranks);
void live_messages_close(live_messages *all);

/* Checks an event against the protocol. Sets *subject to the message that it concerns, or NULL. */
bool live_messages_follow(live_messages *all, int rank, const shm_event *e, live_message **subject,
                          error_text *why);
