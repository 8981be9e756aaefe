/* Copying and combining between sites, wherever they lie. */
#pragma once

#include "trigger/devices/shm/shared.h"

/* Moves part of a payload into a window. False if some memory was out of reach. */
bool move_bytes(const executor *e, const shared_window *w, size_t window_offset, const payload *p,
                size_t payload_offset, size_t bytes);
