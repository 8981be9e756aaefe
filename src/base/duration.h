/* Time that ranks must agree on. Floating point would not do: it follows each rank's rounding mode
 * and processor, and raises exceptions that the program may trap. */
#pragma once

#include "base/basics.h"

/* Femtoseconds, so that a byte on the fastest link is a whole number of them. */
typedef unsigned __int128 duration;

#define PICOSECOND ((duration)1000)
#define NANOSECOND (1000 * PICOSECOND)
#define SECOND (1000000000 * NANOSECOND)
#define FOREVER (~(duration)0)

static inline duration longer(duration a, duration b)
{
    return a > b ? a : b;
}

static inline duration shorter(duration a, duration b)
{
    return a < b ? a : b;
}
