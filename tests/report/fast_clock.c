/* Preloaded into a rank, makes its monotonic clock gain a twentieth. */
#include <dlfcn.h>
#include <stdint.h>
#include <time.h>

__attribute__((visibility("default"))) int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    static __typeof__(clock_gettime) *real;
    if (!real)
        real = (__typeof__(clock_gettime) *)dlsym(RTLD_NEXT, "clock_gettime");
    const int outcome = real(clock_id, tp);
    if (!outcome && clock_id == CLOCK_MONOTONIC) {
        const int64_t true_time = tp->tv_sec * 1000000000 + tp->tv_nsec;
        const int64_t shown = true_time + true_time / 20;
        *tp = (struct timespec){shown / 1000000000, shown % 1000000000};
    }
    return outcome;
}
