/* The kernels that vectorise. This file is compiled once for each instruction set. */
#include "core/kernels/reduce_macros.h"

/* C multiplies complex numbers by the school formula, and looks for lost infinities only where
 * that gives NaN. So a block goes through the formula, and is redone in plain C if it holds a NaN.
 * The parts are kept apart, since GCC fuses an interleaved multiply and add even when told not to.
 */
enum { BLOCK = 64, FEW = 8 };
#define COMPLEX_PRODUCT(name, type, element)                                                    \
    static bool block_prod_##name(void *out, const void *left, const void *right, size_t count) \
    {                                                                                           \
        LOOSE(type, loose);                                                                     \
        const loose *const l = left, *const r = right;                                          \
        loose *const o = out;                                                                   \
        type real[BLOCK], imaginary[BLOCK];                                                     \
        int lost = 0;                                                                           \
        for (size_t i = 0; i < count; i++) {                                                    \
            real[i] = l[2 * i] * r[2 * i] - l[2 * i + 1] * r[2 * i + 1];                        \
            imaginary[i] = l[2 * i] * r[2 * i + 1] + l[2 * i + 1] * r[2 * i];                   \
            lost |= __builtin_isnan(real[i]);                                                   \
        }                                                                                       \
        for (size_t i = 0; !lost && i < count; i++) {                                           \
            o[2 * i] = real[i];                                                                 \
            o[2 * i + 1] = imaginary[i];                                                        \
        }                                                                                       \
        return !lost;                                                                           \
    }                                                                                           \
    KERNEL(prod_##name)                                                                         \
    {                                                                                           \
        const size_t size = 2 * sizeof(type);                                                   \
        for (size_t done = 0; done < bytes; done += BLOCK * size) {                             \
            const size_t count = smaller(BLOCK, (bytes - done) / size);                         \
            char *const o = (char *)out + done;                                                 \
            const char *const l = (const char *)left + done, *const r =                         \
                                                                 (const char *)right + done;    \
            if (count < FEW || !block_prod_##name(o, l, r, count))                              \
                reduce_wide[element][OP_PROD](o, l, r, count * size);                           \
        }                                                                                       \
    }

/* Pairs whose two halves are each one `word`. The winner is moved as bits. */
#define LOCATE(name, value, index, word, beats)                                              \
    KERNEL(name)                                                                             \
    {                                                                                        \
        typedef union {                                                                      \
            word bits;                                                                       \
            value as_value;                                                                  \
            index as_index;                                                                  \
        } half;                                                                              \
        LOOSE(word, loose);                                                                  \
        const loose *const l = left, *const r = right;                                       \
        loose *const o = out;                                                                \
        const size_t count = bytes / (2 * sizeof(word));                                     \
        _Pragma("omp simd") for (size_t i = 0; i < count; i++)                               \
        {                                                                                    \
            const word a = l[2 * i], a_at = l[2 * i + 1], b = r[2 * i], b_at = r[2 * i + 1]; \
            const bool wins = LEFT_WINS((half){a}.as_value, beats, (half){b}.as_value,       \
                                        (half){a_at}.as_index, (half){b_at}.as_index);       \
            o[2 * i] = wins ? a : b;                                                         \
            o[2 * i + 1] = wins ? a_at : b_at;                                               \
        }                                                                                    \
    }
#define LOCATED(name, value, index, word)        \
    LOCATE(minloc_##name, value, index, word, <) \
    LOCATE(maxloc_##name, value, index, word, >)

/* Pairs of a 64-bit value and a 32-bit index, which compilers vectorise only as three words. */
enum { LOW = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, HIGH = !LOW };
#define LOCATE_IN_THIRDS(name, value, beats)                                                      \
    KERNEL(name)                                                                                  \
    {                                                                                             \
        typedef union {                                                                           \
            uint64_t bits;                                                                        \
            value as_value;                                                                       \
        } whole;                                                                                  \
        LOOSE(uint32_t, loose);                                                                   \
        const loose *const l = left, *const r = right;                                            \
        loose *const o = out;                                                                     \
        const size_t count = bytes / (3 * sizeof(loose));                                         \
        _Pragma("omp simd") for (size_t i = 0; i < count; i++)                                    \
        {                                                                                         \
            const uint32_t a_low = l[3 * i + LOW], a_high = l[3 * i + HIGH], a_at = l[3 * i + 2]; \
            const uint32_t b_low = r[3 * i + LOW], b_high = r[3 * i + HIGH], b_at = r[3 * i + 2]; \
            const value a = (whole){(uint64_t)a_high << 32 | a_low}.as_value;                     \
            const value b = (whole){(uint64_t)b_high << 32 | b_low}.as_value;                     \
            const bool wins = LEFT_WINS(a, beats, b, (int32_t)a_at, (int32_t)b_at);               \
            o[3 * i + LOW] = wins ? a_low : b_low;                                                \
            o[3 * i + HIGH] = wins ? a_high : b_high;                                             \
            o[3 * i + 2] = wins ? a_at : b_at;                                                    \
        }                                                                                         \
    }
#define LOCATED_IN_THIRDS(name, value)        \
    LOCATE_IN_THIRDS(minloc_##name, value, <) \
    LOCATE_IN_THIRDS(maxloc_##name, value, >)

#define INTEGERS(bits)                \
    UNSIGNED(u##bits, uint##bits##_t) \
    ORDERED(u##bits, uint##bits##_t)  \
    ORDERED(i##bits, int##bits##_t)

INTEGERS(8)
INTEGERS(16)
INTEGERS(32)
INTEGERS(64)
REAL(f32, float)
REAL(f64, double)
COMPLEX_PRODUCT(c32, float, ELEMENT_FLOAT_COMPLEX)
COMPLEX_PRODUCT(c64, double, ELEMENT_DOUBLE_COMPLEX)
LOCATED(i32_i32, int32_t, int32_t, uint32_t)
LOCATED(i64_i64, int64_t, int64_t, uint64_t)
LOCATED(f32_i32, float, int32_t, uint32_t)
LOCATED(f32_f32, float, float, uint32_t)
LOCATED(f64_f64, double, double, uint64_t)
LOCATED_IN_THIRDS(i64_i32, int64_t)
LOCATED_IN_THIRDS(f64_i32, double)

kernel_table TABLE(reduce_loops) = {
    [ELEMENT_I8] = {INTEGER_ROW(i8, u8)},
    [ELEMENT_I16] = {INTEGER_ROW(i16, u16)},
    [ELEMENT_I32] = {INTEGER_ROW(i32, u32)},
    [ELEMENT_I64] = {INTEGER_ROW(i64, u64)},
    [ELEMENT_U8] = {INTEGER_ROW(u8, u8)},
    [ELEMENT_U16] = {INTEGER_ROW(u16, u16)},
    [ELEMENT_U32] = {INTEGER_ROW(u32, u32)},
    [ELEMENT_U64] = {INTEGER_ROW(u64, u64)},
    [ELEMENT_FLOAT] = {REAL_ROW(f32)},
    [ELEMENT_DOUBLE] = {REAL_ROW(f64)},
    [ELEMENT_FLOAT_COMPLEX] = {ARITHMETIC_ROW(f32, c32)},
    [ELEMENT_DOUBLE_COMPLEX] = {ARITHMETIC_ROW(f64, c64)},
    [ELEMENT_I32_I32] = {LOCATED_ROW(i32_i32)},
    [ELEMENT_I64_I32] = {LOCATED_ROW(i64_i32)},
    [ELEMENT_I64_I64] = {LOCATED_ROW(i64_i64)},
    [ELEMENT_FLOAT_I32] = {LOCATED_ROW(f32_i32)},
    [ELEMENT_DOUBLE_I32] = {LOCATED_ROW(f64_i32)},
    [ELEMENT_FLOAT_FLOAT] = {LOCATED_ROW(f32_f32)},
    [ELEMENT_DOUBLE_DOUBLE] = {LOCATED_ROW(f64_f64)},
};
