/* Copies and hints that memcpy does not offer. */
#pragma once

#include "base/basics.h"

#include <string.h>

/* The length of this processor's cache lines: a multiple of CACHE_LINE. */
#if defined(__x86_64__)
static const size_t line_bytes = CACHE_LINE;
#else
extern size_t line_bytes;
#endif

/* On some processors, AMD's Zen 3 among them, a string copy crawls if the destination lies just
 * past the source within a page. Both memcpy and the kernel use one for long copies. */
static inline bool slows_string_copy(uintptr_t to, uintptr_t from)
{
#if defined(__x86_64__)
    return (to - from - 1) % PAGE_BYTES < CACHE_LINE - 1;
#else
    (void)to, (void)from;
    return false;
#endif
}

/* Whether this is such a processor. It takes some microseconds to find out. */
bool string_copy_crawls(void);

void copy_by_vectors(void *to, const void *from, size_t bytes);

/* Up to a few lines, for memory that another core is polling. No store of an aligned copy straddles
 * two lines, and the first line, which has the flag, is written last. */
static inline void copy_backwards(char *to, const char *from, size_t bytes)
{
    if (bytes % 8) {
        memcpy(to, from, bytes);
        return;
    }
    if (bytes % 16)
        memcpy(to + bytes - 8, from + bytes - 8, 8);
    for (size_t end = bytes - bytes % 16; end; end -= 16) {
        memcpy(to + end - 16, from + end - 16, 16);
        __asm__("");
    }
}

/* memcpy, at any offsets. A string copy is slow too where the two sides' words do not line up. */
static inline void copy_bytes(void *to, const void *from, size_t bytes)
{
    if (bytes >= KiB && (((uintptr_t)to - (uintptr_t)from) % 8 ||
                         slows_string_copy((uintptr_t)to, (uintptr_t)from)))
        copy_by_vectors(to, from, bytes);
    else
        memcpy(to, from, bytes); /* NOLINT(*NonNullParamChecker): bytes have an address */
}

/* For lines that another core holds. It times memcpy against a loop of vectors now and then, and
 * otherwise takes the faster. */
void copy_shared(void *to, const void *from, size_t bytes);
/* Writes past the caches, which saves reading the lines that are about to be overwritten. */
void copy_streaming(void *to, const void *from, size_t bytes);

/* Starts taking ownership of cache lines. */
static inline void prefetch_to_write(const char *start, size_t bytes)
{
    for (size_t i = 0; i < bytes; i += line_bytes)
#if defined(__x86_64__)
        /* Compilers emit this only when told that it exists. Where it does not, it does nothing. */
        __asm__ volatile("prefetchw %0" : : "m"(start[i]));
#else
        __builtin_prefetch(start + i, 1);
#endif
}
