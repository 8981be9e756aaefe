/* Arithmetic and constants that every module uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define ALWAYS_INLINE __attribute__((always_inline)) static inline
/* States an invariant to the compiler and the analyzer. A sanitized build checks it. */
#define ASSUME(fact) ((fact) ? (void)0 : __builtin_unreachable())
#define KiB ((size_t)1 << 10)
#define MiB ((size_t)1 << 20)

/* The least sizes of a line and a page, which serve as grains: larger ones only cost some speed.
 * Whatever goes to the kernel is cut by getpagesize(). */
enum { CACHE_LINE = 64, PAGE_BYTES = 4096, NOBODY = -1 };

/* Shared words this far apart do not slow each other on any processor of the kind. Those of x86-64
 * fetch lines in pairs, and AArch64's lines have up to 256 bytes. */
#if defined(__aarch64__)
enum { APART = 256 };
#else
enum { APART = 128 };
#endif

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* How many binary digits it has, which for 0 is none. */
static inline unsigned bit_width(uint64_t n)
{
    return n ? 64 - (unsigned)__builtin_clzll(n) : 0;
}

/* Rounded down, and 0 for 0. */
static inline unsigned log_2(uint64_t n)
{
    return 63 ^ (unsigned)__builtin_clzll(n | 1);
}

/* Most sizes are powers of two, and on some processors a division takes as long as a cache miss. */
static inline size_t quotient(size_t n, size_t by)
{
    ASSUME(by);
    return by & (by - 1) ? n / by : n >> __builtin_ctzll(by);
}

static inline size_t divide_up(size_t n, size_t by)
{
    return quotient(n + by - 1, by);
}

static inline size_t round_up(size_t n, size_t multiple)
{
    return divide_up(n, multiple) * multiple;
}

/* Fibonacci hashing, into a table of 2^bits places. */
static inline size_t hash_bits(uint64_t key, unsigned bits)
{
    return (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}
