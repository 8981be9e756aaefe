/* A message that found no room in the pool. Its slot is published as usual, and a copy of its data
 * goes to each reader through the host. */
#pragma once

#include "shm/loans.h"

bool courier_send(const node *n, const peer *peers, int sender, loan *m, size_t bytes);

/* NULL with STATUS_PENDING until the copy has come, or with a failure. */
char *courier_receive(const node *n, peer *sender, step_number step, status *outcome);

/* Frees the copy if it belongs to a step up to this one. Returns whether one is left. */
bool courier_keeps_inbox(peer *sender, step_number finished);
