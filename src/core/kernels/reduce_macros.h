/* What each operation means, and the loops that make kernels of it. */
#pragma once

#include "core/kernels/reduce.h"

/* A table's name ends in the instruction set that its file is being compiled for. */
#ifndef SET
#define SET portable
#endif
#define JOINED(name, set) name##_##set
#define TABLE_IN(name, set) JOINED(name, set)
#define TABLE(name) TABLE_IN(name, SET)

/* Declares a name for a type that may lie at any address, in memory of any type. */
#define LOOSE(type, name) typedef type __attribute__((aligned(1), may_alias)) name

#define KERNEL(name) static void name(void *out, const void *left, const void *right, size_t bytes)

/* `out` is an operand or apart from both, so no iteration depends on another. The two halves go
 * side by side, since the processor then fetches more of another core's lines at once. */
#define ELEMENTWISE(name, type, expression)                                                       \
    static inline type name##_of(type a, type b)                                                  \
    {                                                                                             \
        return (type)(expression);                                                                \
    }                                                                                             \
    KERNEL(name)                                                                                  \
    {                                                                                             \
        LOOSE(type, loose);                                                                       \
        const loose *const l = left, *const r = right;                                            \
        loose *const o = out;                                                                     \
        const size_t half = bytes / (2 * KiB) * KiB / sizeof(type), count = bytes / sizeof(type); \
        _Pragma("omp simd") for (size_t i = 0; i < half; i++)                                     \
        {                                                                                         \
            o[i] = name##_of(l[i], r[i]);                                                         \
            o[half + i] = name##_of(l[half + i], r[half + i]);                                    \
        }                                                                                         \
        _Pragma("omp simd") for (size_t i = 2 * half; i < count; i++)                             \
        {                                                                                         \
            o[i] = name##_of(l[i], r[i]);                                                         \
        }                                                                                         \
    }

#define ORDERED(name, type)                      \
    ELEMENTWISE(min_##name, type, a < b ? a : b) \
    ELEMENTWISE(max_##name, type, a > b ? a : b)
#define ORDERED_ROW(name) [OP_MIN] = min_##name, [OP_MAX] = max_##name

#define REAL(name, type)                    \
    ELEMENTWISE(sum_##name, type, a + b)    \
    ELEMENTWISE(prod_##name, type, (a * b)) \
    ORDERED(name, type)
#define ARITHMETIC_ROW(sum, prod) [OP_SUM] = sum_##sum, [OP_PROD] = prod_##prod
#define REAL_ROW(name) ARITHMETIC_ROW(name, name), ORDERED_ROW(name)

/* Signed integers share these, and so wrap. 1U keeps a product of small ones from becoming int. */
#define UNSIGNED(name, type)                             \
    ELEMENTWISE(sum_##name, type, a + b)                 \
    ELEMENTWISE(prod_##name, type, 1U * a * b)           \
    ELEMENTWISE(land_##name, type, (a != 0) & (b != 0))  \
    ELEMENTWISE(lor_##name, type, (a | b) != 0)          \
    ELEMENTWISE(lxor_##name, type, (a != 0) != (b != 0)) \
    ELEMENTWISE(band_##name, type, (a & b))              \
    ELEMENTWISE(bor_##name, type, a | b)                 \
    ELEMENTWISE(bxor_##name, type, a ^ b)
#define INTEGER_ROW(name, bits)                                                  \
    ARITHMETIC_ROW(bits, bits), ORDERED_ROW(name),                               \
        [OP_LAND] = land_##bits, [OP_LOR] = lor_##bits, [OP_LXOR] = lxor_##bits, \
        [OP_BAND] = band_##bits, [OP_BOR] = bor_##bits, [OP_BXOR] = bxor_##bits

/* Whether the left pair wins: by its value, or in a tie by its lower index. */
#define LEFT_WINS(a, beats, b, a_index, b_index) \
    (((a)beats(b)) | (((a) == (b)) & ((a_index) < (b_index))))
#define LOCATED_ROW(name) [OP_MINLOC] = minloc_##name, [OP_MAXLOC] = maxloc_##name
