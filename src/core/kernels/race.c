#include "core/kernels/race.h"

#include <stdlib.h>

/* A rest is 4 to the power of the lead, so a clear loser gets one piece in 256. */
enum { LONGEST_LEAD = 4 };

#define GET(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define SET(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

void race_score(race *r, heat h, uint64_t nanoseconds, size_t bytes)
{
    const uint64_t time = nanoseconds * MiB / bytes;
    const unsigned heats = GET(r->heats);
    SET(r->heats, heats + 1);
    if (heats % 2 == 0) {
        SET(r->first_time, time);
        return;
    }
    const int lead = GET(r->lead), point = (time < GET(r->first_time)) == h.by_rival ? 1 : -1;
    if (abs(lead + point) <= LONGEST_LEAD)
        SET(r->lead, lead + point);
    if (lead * point > 0)
        SET(r->rest, 1u << 2 * abs(lead));
}
