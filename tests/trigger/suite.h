/* What every device must pass. */
#pragma once

#include "job.h"

/* Returns how many tests failed. A quick run has fewer ranks and repeats, for slow devices. */
int run_device_suite(const char *name, test_device device, bool quick);
/* A part of it, with small buffers. */
void each_algorithm_and_root(member *m);
