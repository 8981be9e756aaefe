/* A fault-tolerant job outlives its ranks. Only the host hears of a death, so Tutti's waits would
 * never end. */
#pragma once

#include <stdbool.h>

/* As far as this rank can tell, once the host has started. */
bool job_tolerates_faults(void);
