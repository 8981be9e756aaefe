/* The counter protocol: each trigger becomes due at exactly one rank, and nobody takes a lock. */
#pragma once

#include "exec/offload/devices/shm/shared.h"

/* Whether a trigger at this place can be linked into a counter's word. */
bool counter_can_link(pool_ref ref);

/* Both put the triggers whose time has come on the executor's due list. */
void counter_add(executor *e, shared_counter *c, bool failed);
void counter_await(executor *e, shared_counter *c, pool_ref waiter, uint64_t threshold);

/* The word holds only the low bits of the count. `earlier` is a count read under 2^24 events ago,
 * and thresholds lie as near. */
tally counter_read(const shared_counter *c, uint64_t earlier);
