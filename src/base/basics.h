/* Arithmetic and constants that every module uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define ALWAYS_INLINE __attribute__((always_inline)) static inline
#define KiB ((size_t)1 << 10)
#define MiB ((size_t)1 << 20)

enum { CACHE_LINE = 64, PAGE_BYTES = 4096, NOBODY = -1 };

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t divide_up(size_t n, size_t by)
{
    return (n + by - 1) / by;
}

static inline size_t round_up(size_t n, size_t multiple)
{
    return divide_up(n, multiple) * multiple;
}
