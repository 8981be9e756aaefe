/* Nonblocking and persistent calls. A rank publishes all that it sends when the call starts, as far
 * as its loans allow, and reads all that it receives straight from the senders. So nobody needs
 * anything more of a rank that is away. The caller keeps other threads out of a team's calls. */
#pragma once

#include "exec/shm/blocking.h"

/* The calls of one team that have not ended, oldest first. All zeros is none. */
typedef struct {
    transfer *oldest, *newest;
    transfer *unsent; /* the oldest that has more to send */
    unsigned stalls;
} nonblocking_queue;

/* For a transfer that has just begun. It and its call stay where they are until it has ended. */
void nonblocking_add(nonblocking_queue *all, transfer *x);
/* The quick way for a call that has no other beside it, and needs no patience: one turn, and with
 * `spins` a few more. Returns whether it has ended, and then it has been removed. */
bool nonblocking_advance_lone(nonblocking_queue *all, bool spins);
/* Sends, and if `receives` is set, receives, until a call has ended. Removes and returns that one,
 * or NULL if all are stalled. They receive in order, but `urgent`, unless it is NULL, need not wait
 * for its turn. */
transfer *nonblocking_advance(nonblocking_queue *all, bool receives, transfer *urgent);
