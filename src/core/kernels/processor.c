#include "core/kernels/processor.h"

#define NEVER SIZE_MAX

/* Measured on Ice Lake, Skylake, Zen 2 and Zen 5, in this order. Skylake's streaming stores are
 * slower than plain ones. */
const processor processors[PROCESSOR_KINDS] = {
    [USUAL_PROCESSOR] = {24 * KiB, 192 * KiB, 192 * KiB, 4 * MiB, false, false},
    [SKYLAKE_SERVER] = {512 * KiB, 512 * KiB, NEVER, NEVER, false, false},
    [EARLY_ZEN] = {256 * KiB, NEVER, NEVER, 4 * MiB, true, false},
    [LATER_ZEN] = {NEVER, NEVER, NEVER, 4 * MiB, true, true},
};

#if defined(__x86_64__)
#include <x86intrin.h>

const processor *this_processor(void)
{
    if (__builtin_cpu_is("amd")) /* Zen 3 brought both this extension and fast string copies */
        return &processors[__builtin_cpu_supports("vpclmulqdq") ? LATER_ZEN : EARLY_ZEN];
    if (__builtin_cpu_is("skylake-avx512") || __builtin_cpu_is("cascadelake"))
        return &processors[SKYLAKE_SERVER];
    return &processors[USUAL_PROCESSOR];
}

bool is_slow_to_fetch(const volatile void *word)
{
    enum { SLOW_TICKS = 220 }; /* about 120 within a cluster, and 300 to 450 between two */
    unsigned core;
    const uint64_t before = __rdtscp(&core);
    _mm_lfence();
    (void)*(const volatile char *)word;
    return __rdtscp(&core) - before > SLOW_TICKS;
}
#else
const processor *this_processor(void)
{
    return &processors[USUAL_PROCESSOR];
}

bool is_slow_to_fetch(const volatile void *word)
{
    (void)word;
    return false;
}
#endif
