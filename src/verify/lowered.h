/* Runs all ranks' lowered programs symbolically, on a model of a triggered device. */
#pragma once

#include "exec/offload/lower.h"
#include "verify/scenario.h"

/* For a device with seeds and one without, with everything posted at once and with no triggers to
 * spare. What no device would be given passes. A failure names the rank and the instruction. */
bool verify_lowered(const scenario *s, const method *how, error_text *why);

/* The same, after `tamper` has changed each rank's program: for testing the verifier. */
typedef void tampering(program *p, int rank);
bool verify_tampered(const scenario *s, const method *how, tampering *tamper, error_text *why);
