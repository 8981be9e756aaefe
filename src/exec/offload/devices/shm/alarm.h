/* Telling a group's other ranks that this one has failed. */
#pragma once

#include "exec/offload/devices/shm/group.h"

void shm_fail(device_group *g);
bool shm_hears_alarm(device_group *g);
