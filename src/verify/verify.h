/* Runs all ranks' plans for one scenario symbolically, under the harshest rules that a runner and
 * a host may have: the smallest window, and every send waiting for its receive. */
#pragma once

#include "verify/scenario.h"

/* A failure names the method, the scenario, the rank and the step. */
bool verify(const scenario *s, const method *how, error_text *why);

/* The same, where moreover a step starts only when the one before has ended. */
bool verify_step_by_step(const scenario *s, const method *how, error_text *why);
