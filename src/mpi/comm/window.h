/* Holds back a sender that runs far ahead, so that the host need not buffer without limit. Now and
 * then a message is a *confirmation*: a copy that is sent synchronously. Its sender goes on once
 * the confirmation before it has been received.
 *
 * The receiver may be waiting for a message that the program sends later, though, which works on
 * the host. So a sender's patience ends, and the window grows slowly for as long as it is stalled.
 *
 * A confirmation outlasts its call, so it must arrive with no more help from its sender, who may be
 * computing. Only a message that the host sends eagerly does, and any other holds its sender
 * anyway.
 */
#pragma once

#include "base/basics.h"

#include <mpi.h>

/* Towards one peer. All zeros is open. */
typedef struct {
    struct confirmation *oldest, *newest; /* those not known to have been received */
    uint64_t patience, since;             /* in nanoseconds */
    size_t eager_bytes;                   /* the longest send that has been seen to end at once */
} send_window;

/* Returns the host's error code. If it sets the request, the sender awaits that and not the window.
 */
int window_confirm(send_window *w, int world_rank, int tag, const void *from, size_t bytes,
                   MPI_Request *request);
/* Whether the sender of the last confirmation may go on. */
bool window_is_open(send_window *w);
/* Confirmations that are still under way are freed by a later call. */
void windows_free(send_window *all, int count);
/* Waits up to a second for the confirmations of all freed windows, so that none is sent to a rank
 * that has left.
 */
void windows_drain(void);
