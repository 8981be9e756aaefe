#include "shm/streaming.h"

#include "base/clock.h"
#include "core/kernels/copy.h"

/* A shorter fragment ends before its stores do. */
#define TIMED_BYTES (4 * KiB)

static race *race_for(store_use use, collective which, size_t block_bytes)
{
    enum { SIZES = 32 };
    static race races[COLLECTIVES][SIZES][STORE_USES];
    return &races[which][smaller(log_2(block_bytes), SIZES - 1)][use];
}

store_trial store_trial_begin(store_use use, collective which, size_t block_bytes)
{
    race *const r = race_for(use, which, block_bytes);
    const heat h = race_next(r);
    return (store_trial){r, use, h, h.is_timed ? monotonic_nanoseconds() : 0};
}

/* A message's reader comes at once, and is hardly faster from memory than its writer was. */
void store_trial_end(const store_trial *t, size_t bytes)
{
    if (!t->heat.is_timed)
        return;
    const uint64_t time = monotonic_nanoseconds() - t->started;
    const uint64_t handicap = !t->heat.by_rival ? 0 : time / (t->use == TO_MESSAGE ? 2 : 10);
    race_score(t->race, t->heat, time + handicap, bytes);
}

void copy_or_stream(store_use use, collective which, size_t block_bytes, void *to, const void *from,
                    size_t bytes)
{
    const store_trial t =
        bytes > TIMED_BYTES ? store_trial_begin(use, which, block_bytes) : (store_trial){0};
    if (t.heat.by_rival)
        copy_streaming(to, from, bytes);
    else
        (use == FROM_MESSAGE ? copy_shared : copy_bytes)(to, from, bytes);
    store_trial_end(&t, bytes);
}

bool streaming_leads(store_use use, collective which, size_t block_bytes)
{
    return rival_leads(race_for(use, which, block_bytes));
}
