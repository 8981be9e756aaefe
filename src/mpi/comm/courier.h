/* The host's messages, for what the node's pool has no room for. */
#pragma once

#include "shm/node.h"

extern const courier host_courier;
