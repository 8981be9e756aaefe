/* A link may be limited to less than its speed by a token bucket, as `tc ... tbf` sets one. */
#pragma once

#include <stdint.h>

/* Bits a second, or 0 if the interface has no such limit. */
uint64_t shaped_rate(const char *interface);
