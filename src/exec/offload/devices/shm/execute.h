/* Running operations, this rank's or another's. */
#pragma once

#include "exec/offload/devices/shm/shared.h"

/* Whether a transfer that fills a window of this size is cut into pieces. */
bool is_shared_work(size_t bytes);

/* Runs the due triggers and all that they set off. Shared work is only laid out for claiming. */
void execute_due(executor *e);

/* The two ends of a transfer claim from opposite ends, so that each copies the same bytes from
 * call to call. Both functions return whether there was anything to do. */
typedef enum { FROM_FRONT, FROM_BACK } claim_end;
bool execute_piece(executor *e, shared_window *w, claim_end end);
bool execute_held(executor *e);
