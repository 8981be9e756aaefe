/* Runs plans on a triggered device, so that they go on while the rank is away.
 *
 * An offload queue is one ordered channel among the ranks of a communicator: all start the same
 * offloads on it in the same order, and many may be in flight. MPI lets ranks start persistent
 * requests in different orders, so each needs its own queue. Calls on one queue and its offloads
 * must not overlap in time. No function blocks. */
#pragma once

#include "algorithms/catalogue.h"
#include "core/call.h"
#include "exec/offload/device.h"

typedef struct offload_queue offload_queue;
typedef struct offload offload;

/* NULL without room. The host gathers the addresses, and connects if every rank has joined. */
offload_queue *offload_queue_join(device *d, int rank, int ranks, group_address *mine);
void offload_queue_connect(offload_queue *q, const group_address *addresses);
/* Local, and safe while peers lag. After its offloads are destroyed. */
void offload_queue_leave(offload_queue *q);

/* NULL if the device can run the call by this method, or else why not. It looks only at the
 * problem's agreed fields and the reducer, so all ranks get the same answer. */
const char *offload_obstacle(const device *d, const call *c, const method *how);

/* Copies the call, but not what it points to. There must be no obstacle. NULL if memory ran out,
 * which is a failure of the queue. */
offload *offload_create(offload_queue *q, const call *c, const method *how);
/* Both go as far as they can, with all of the queue's offloads, and return STATUS_PENDING until
 * this one has ended. Then it may be started again. A failure ends the queue: its pending and later
 * offloads fail too, on all ranks. A transfer that was under way may still reach the buffers. */
status offload_start(offload *x);
status offload_advance(offload *x);
/* Does no work: with many pending, advance one and ask the others. */
status offload_status(const offload *x);
/* Not while it is pending. */
void offload_destroy(offload *x);
