/* Checks a shared-memory algorithm by running it: in each form, several calls in a row, and under
 * schedules in which some ranks race ahead and others lag. */
#pragma once

#include "verify/scenario.h"

/* A failure names the method, the scenario, the form, the rank and the call. */
bool verify_shm(const scenario *s, const method *how, error_text *why);
/* The seconds that one blocking call takes on the node of algorithms/shm/machine.h. */
bool shm_clock(const scenario *s, const method *how, double *seconds, error_text *why);
