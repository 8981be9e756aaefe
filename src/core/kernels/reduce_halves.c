/* The kernels of the two 16-bit floats. This file is compiled once for each instruction set.
 *
 * As in C, the operands are widened to float, and the result is rounded in the current mode. A
 * float has over twice their digits, so its own rounding before that changes nothing. */
#include "core/kernels/reduce_macros.h"

#include <fenv.h>
#include <string.h>

#if defined(__AVX512F__)
#include <immintrin.h>
enum { LANES = 16 };
#elif defined(__F16C__)
#include <immintrin.h>
enum { LANES = 8 };
#elif defined(__aarch64__)
#include <arm_neon.h>
enum { LANES = 4 };
#else
enum { LANES = 4 };
#endif

typedef uint16_t halves __attribute__((vector_size(2 * LANES)));
typedef uint32_t words __attribute__((vector_size(4 * LANES)));
typedef float floats __attribute__((vector_size(4 * LANES)));

#define CONVERT __builtin_convertvector
#define SIGN 0x80000000U
#define PICK(type, condition, yes, no) (((type)(condition) & (yes)) | (~(type)(condition) & (no)))

/* The bits of a float with its last few rounded off. A carry goes on into the exponent. */
ALWAYS_INLINE words round_off(words bits, words sign, unsigned dropped, int mode)
{
    const unsigned all = (1U << dropped) - 1;
    if (mode == FE_TONEAREST)
        return (bits + all / 2 + (bits >> dropped & 1)) >> dropped;
    const words away =
        PICK(words, sign == 0, mode == FE_UPWARD ? all : 0, mode == FE_DOWNWARD ? all : 0);
    return (bits + away) >> dropped;
}

ALWAYS_INLINE floats widen_bfloat(halves x)
{
    return (floats)(CONVERT(x, words) << 16);
}

/* A NaN comes from an operand or is the default one, so it has no bits to drop. */
ALWAYS_INLINE halves narrow_bfloat(floats x, int mode)
{
    return CONVERT(round_off((words)x, (words)x & SIGN, 16, mode), halves);
}

#if defined(__AVX512F__)
#define widen_half(x) ((floats)_mm512_cvtph_ps((__m256i)(x)))
#define narrow_half(x, mode) ((halves)_mm512_maskz_cvtps_ph(0xffff, x, _MM_FROUND_CUR_DIRECTION))
#elif defined(__F16C__)
#define widen_half(x) ((floats)_mm256_cvtph_ps((__m128i)(x)))
#define narrow_half(x, mode) ((halves)_mm256_cvtps_ph(x, _MM_FROUND_CUR_DIRECTION))
#elif defined(__aarch64__)
#define widen_half(x) ((floats)vcvt_f32_f16((float16x4_t)(x)))
#define narrow_half(x, mode) ((halves)vcvt_f16_f32((float32x4_t)(x)))
#else

enum {
    DROPPED = 13,              /* bits of a float's fraction */
    REBIAS = (127 - 15) << 23, /* between the two exponents, as a float has them */
    LEAST_NORMAL = 0x0400,     /* these three are a half's bits */
    INFINITE = 0x7c00,
    QUIET_NAN = 0x7e00,
    FLOAT_INFINITE = 0x7f800000,
    FLOAT_ONE_HALF = 0x3f000000, /* its last digit is that of a subnormal half */
};

ALWAYS_INLINE floats widen_half(halves x)
{
    const words bits = CONVERT(x, words), size = bits & 0x7fff;
    const words normal = (size << DROPPED) + REBIAS + ((words)(size >= INFINITE) & REBIAS);
    const words subnormal = (words)((floats)(size | FLOAT_ONE_HALF) - 0.5F) & ~SIGN;
    return (floats)(PICK(words, size < LEAST_NORMAL, subnormal, normal) | (bits << 16 & SIGN));
}

/* What is too large becomes the last float below 2^16, which then rounds as an overflow must. */
ALWAYS_INLINE halves narrow_half(floats x, int mode)
{
    enum { LARGEST = (INFINITE << DROPPED) + REBIAS - 1 };
    const words sign = (words)x & SIGN, size = (words)x & ~SIGN;
    const words normal =
        round_off(PICK(words, size > LARGEST, LARGEST, size) - REBIAS, sign, DROPPED, mode);
    const words is_small = (words)(size < (LEAST_NORMAL << DROPPED) + REBIAS);
    const floats anchor = (floats)(sign | FLOAT_ONE_HALF);
    const words subnormal = (words)((floats)((words)x & is_small) + anchor) - (words)anchor;
    const words special = PICK(words, size > FLOAT_INFINITE, QUIET_NAN, INFINITE);
    const words finite = PICK(words, is_small, subnormal, normal);
    return CONVERT(PICK(words, size >= FLOAT_INFINITE, special, finite) | sign >> 16, halves);
}

#endif

/* `expression` has the operands as they came, `a` and `b`, and as floats, `x` and `y`. The loop is
 * compiled once more for the usual rounding mode. A last, partial vector is filled with zeros. */
#define HALFWISE(name, format, expression)                                                       \
    ALWAYS_INLINE void name##_step(char *out, const char *left, const char *right, size_t bytes, \
                                   int mode)                                                     \
    {                                                                                            \
        halves a = {0}, b = {0};                                                                 \
        memcpy(&a, left, bytes);                                                                 \
        memcpy(&b, right, bytes);                                                                \
        const floats x = widen_##format(a), y = widen_##format(b);                               \
        const halves result = expression;                                                        \
        memcpy(out, &result, bytes);                                                             \
        (void)mode;                                                                              \
    }                                                                                            \
    KERNEL(name)                                                                                 \
    {                                                                                            \
        const int mode = fegetround();                                                           \
        const char *const l = left, *const r = right;                                            \
        char *const o = out;                                                                     \
        size_t at = 0;                                                                           \
        for (; mode == FE_TONEAREST && at + sizeof(halves) <= bytes; at += sizeof(halves))       \
            name##_step(o + at, l + at, r + at, sizeof(halves), FE_TONEAREST);                   \
        for (; at < bytes; at += sizeof(halves))                                                 \
            name##_step(o + at, l + at, r + at, smaller(sizeof(halves), bytes - at), mode);      \
    }

#define FORMAT(format)                                                         \
    HALFWISE(sum_##format, format, narrow_##format(x + y, mode))               \
    HALFWISE(prod_##format, format, narrow_##format((x * y), mode))            \
    HALFWISE(min_##format, format, PICK(halves, CONVERT(x < y, halves), a, b)) \
    HALFWISE(max_##format, format, PICK(halves, CONVERT(x > y, halves), a, b))

FORMAT(half)
FORMAT(bfloat)

kernel_table TABLE(reduce_halves) = {
    [ELEMENT_HALF] = {REAL_ROW(half)},
    [ELEMENT_BFLOAT] = {REAL_ROW(bfloat)},
};
