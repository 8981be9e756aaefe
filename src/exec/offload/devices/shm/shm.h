/* Triggered operations between the ranks of a node, with no special hardware and no thread:
 * whichever rank pushes a counter over a threshold runs the waiting operation for its owner. */
#pragma once

#include "exec/offload/device.h"

extern const device_functions shm_device;
