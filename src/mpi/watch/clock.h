/* The time of the job: seconds since its first rank began to count, alike on all nodes. It is made
 * from the processor's counter, which takes half as long to read as the system's clock. */
#pragma once

#include "base/basics.h"
#include "base/clock.h"

#include <stdatomic.h>

typedef struct {
    bool has_counter; /* or else the ticks are the system's nanoseconds */
    uint64_t ticks;   /* at which it was `seconds` */
    double seconds, seconds_per_tick;
} clock_setting;

extern _Atomic(const clock_setting *) job_clock;
/* Whether the job has several nodes. */
extern bool clocks_drift;

double monotonic_seconds(void);

ALWAYS_INLINE uint64_t clock_ticks(const clock_setting *c)
{
    if (!c->has_counter)
        return monotonic_nanoseconds();
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return 0;
#endif
}

ALWAYS_INLINE double clock_seconds_at(const clock_setting *c, uint64_t ticks)
{
    return c->seconds + (double)(int64_t)(ticks - c->ticks) * c->seconds_per_tick;
}

ALWAYS_INLINE double clock_now(void)
{
    const clock_setting *const c = atomic_load_explicit(&job_clock, memory_order_acquire);
    return clock_seconds_at(c, clock_ticks(c));
}

/* Starts this rank's own, at 0. */
void clock_start(void);
/* Collective over the world. Sets every rank's by the first's. */
void clocks_set(void);
/* If clocks drift, after a blocking call in which every rank has waited for all of the world. None
 * can then be kept waiting for long, so now and then this sets the clocks again. */
void clocks_note_meeting(bool is_on_world);
/* How far another node's clock may have drifted by then. */
double clock_doubt(double at);
