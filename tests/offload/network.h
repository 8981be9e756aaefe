/* The tests of a device for network cards, which is linked in as `tutti_device`. */
#pragma once

#include "suite.h"

extern const test_device network_setting;

/* The suite of every device, and then failures and handles. Returns how many tests failed. */
int run_network_tests(const char *name);
