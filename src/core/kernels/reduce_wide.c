/* The kernels that stay scalar, compiled once: elements wider than 64 bits, MPI_SHORT_INT,
 * and C's own complex product. */
#include "core/kernels/reduce_macros.h"

#include <float.h>
#include <string.h>

#ifdef __SIZEOF_FLOAT128__
typedef __float128 quad;
#else
typedef long double quad;
#endif
typedef __typeof__(__builtin_complex((quad)0, (quad)0)) quad_complex;

/* x87 stores 10 of a long double's 16 bytes. Clearing the rest gives every rank the same bits. */
static void clear_padding(char *numbers, size_t bytes, size_t step)
{
    const size_t used = LDBL_MANT_DIG == 64 ? 10 : sizeof(long double);
    for (size_t at = 0; at < bytes; at += step)
        memset(numbers + at + used, 0, sizeof(long double) - used);
}

#define PADDED(name, step)                   \
    KERNEL(name)                             \
    {                                        \
        name##_raw(out, left, right, bytes); \
        clear_padding(out, bytes, step);     \
    }

/* Picking an address instead of branching keeps the pace on data with no pattern. */
#define LOCATE(name, value, beats)                                                     \
    KERNEL(name)                                                                       \
    {                                                                                  \
        typedef struct __attribute__((packed, may_alias)) {                            \
            value v;                                                                   \
            int32_t index;                                                             \
        } pair;                                                                        \
        const pair *l = left, *r = right;                                              \
        pair *o = out;                                                                 \
        for (size_t count = bytes / sizeof(pair); count > 0; count--, l++, r++, o++) { \
            const pair *const sides[] = {r, l};                                        \
            *o = *sides[LEFT_WINS(l->v, beats, r->v, l->index, r->index)];             \
        }                                                                              \
    }
#define LOCATED(name, value)        \
    LOCATE(minloc_##name, value, <) \
    LOCATE(maxloc_##name, value, >)

UNSIGNED(u128, __uint128_t)
ORDERED(i128, __int128_t)
REAL(quad, quad)
ELEMENTWISE(prod_c32, float _Complex, (a * b))
ELEMENTWISE(prod_c64, double _Complex, (a * b))
ELEMENTWISE(prod_quad_complex, quad_complex, (a * b))
LOCATED(i16_i32, int16_t)

REAL(long_raw, long double)
ELEMENTWISE(prod_long_complex_raw, long double _Complex, (a * b))
LOCATED(long_i32_raw, long double)
PADDED(sum_long, sizeof(long double))
PADDED(prod_long, sizeof(long double))
PADDED(min_long, sizeof(long double))
PADDED(max_long, sizeof(long double))
PADDED(prod_long_complex, sizeof(long double))
PADDED(minloc_long_i32, sizeof(long double) + sizeof(int32_t))
PADDED(maxloc_long_i32, sizeof(long double) + sizeof(int32_t))

kernel_table reduce_wide = {
    [ELEMENT_I128] = {INTEGER_ROW(i128, u128)},
    [ELEMENT_LONG_DOUBLE] = {REAL_ROW(long)},
    [ELEMENT_QUAD] = {REAL_ROW(quad)},
    [ELEMENT_FLOAT_COMPLEX] = {[OP_PROD] = prod_c32},
    [ELEMENT_DOUBLE_COMPLEX] = {[OP_PROD] = prod_c64},
    [ELEMENT_LONG_DOUBLE_COMPLEX] = {ARITHMETIC_ROW(long, long_complex)},
    [ELEMENT_QUAD_COMPLEX] = {ARITHMETIC_ROW(quad, quad_complex)},
    [ELEMENT_I16_I32] = {LOCATED_ROW(i16_i32)},
    [ELEMENT_LONG_DOUBLE_I32] = {LOCATED_ROW(long_i32)},
};
