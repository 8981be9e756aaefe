/* Every operation on every element, in each instruction set of this processor, against plain C. */
#include "core/kernels/reduce.h"

#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#ifdef __SIZEOF_FLOAT128__
typedef __float128 quad;
#else
typedef long double quad;
#endif

enum { MOST = 300, WIDEST = 32, SLACK = 64, ROOM = MOST * WIDEST + 2 * SLACK };

static uint64_t next(void)
{
    static uint64_t state = 88172645463325252U;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}

/* Often small, so that there are ties and zeros. Otherwise any bits, so that sums overflow. */
static __uint128_t any_integer(void)
{
    return next() % 2 ? (__uint128_t)(next() % 5) - 2 : (__uint128_t)next() << 64 | next();
}

static bool with_specials;

static quad any_real(void)
{
    static const double specials[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, DBL_MAX, FLT_MIN / 8};
    if (with_specials && next() % 8 == 0)
        return specials[next() % LENGTH(specials)];
    return next() % 4 ? (quad)(int64_t)next() / (quad)(next() | 1) : (quad)(next() % 3);
}

/* A scalar is an element, or half of one. `apply` is false where the operation does not apply. */
typedef struct {
    size_t size;
    void (*make)(char *to);
    bool (*is_nan)(const char *at);
    bool (*apply)(operation op, char *out, const char *left, const char *right);
    void (*multiply_complex)(char *out, const char *left, const char *right);
} scalar;

#define USED(type) \
    _Generic((type)0, long double : LDBL_MANT_DIG == 64 ? 10 : sizeof(type), default : sizeof(type))
#define ACCESS(name, type, any)                \
    static type load_##name(const char *at)    \
    {                                          \
        type x;                                \
        memcpy(&x, at, sizeof x);              \
        return x;                              \
    }                                          \
    static bool store_##name(char *at, type x) \
    {                                          \
        memset(at, 0, sizeof x);               \
        memcpy(at, &x, USED(type));            \
        return true;                           \
    }                                          \
    static void make_##name(char *to)          \
    {                                          \
        const type x = (type)any();            \
        memset(to, (int)next(), sizeof x);     \
        memcpy(to, &x, USED(type));            \
    }

#define INTEGER(name, type)                                                                \
    ACCESS(name, type, any_integer)                                                        \
    static bool apply_##name(operation op, char *out, const char *left, const char *right) \
    {                                                                                      \
        const type a = load_##name(left), b = load_##name(right);                          \
        type sum, product;                                                                 \
        (void)__builtin_add_overflow(a, b, &sum);                                          \
        (void)__builtin_mul_overflow(a, b, &product);                                      \
        const type results[] = {[OP_SUM] = sum,                                            \
                                [OP_PROD] = product,                                       \
                                [OP_MIN] = (type)(a < b ? a : b),                          \
                                [OP_MAX] = (type)(a > b ? a : b),                          \
                                [OP_LAND] = a && b,                                        \
                                [OP_LOR] = a || b,                                         \
                                [OP_LXOR] = !a != !b,                                      \
                                [OP_BAND] = a & b,                                         \
                                [OP_BOR] = a | b,                                          \
                                [OP_BXOR] = a ^ b};                                        \
        return op < LENGTH(results) && store_##name(out, results[op]);                     \
    }                                                                                      \
    static const scalar name = {sizeof(type), make_##name, NULL, apply_##name, NULL};

#define REAL(name, type)                                                                   \
    ACCESS(name, type, any_real)                                                           \
    static bool is_nan_##name(const char *at)                                              \
    {                                                                                      \
        return __builtin_isnan(load_##name(at));                                           \
    }                                                                                      \
    static bool apply_##name(operation op, char *out, const char *left, const char *right) \
    {                                                                                      \
        const type a = load_##name(left), b = load_##name(right);                          \
        const type results[] = {[OP_SUM] = a + b,                                          \
                                [OP_PROD] = a * b,                                         \
                                [OP_MIN] = a < b ? a : b,                                  \
                                [OP_MAX] = a > b ? a : b};                                 \
        return op < LENGTH(results) && store_##name(out, results[op]);                     \
    }                                                                                      \
    static void multiply_##name(char *out, const char *left, const char *right)            \
    {                                                                                      \
        const size_t half = sizeof(type);                                                  \
        const __auto_type product =                                                        \
            __builtin_complex(load_##name(left), load_##name(left + half)) *               \
            __builtin_complex(load_##name(right), load_##name(right + half));              \
        store_##name(out, __real__ product);                                               \
        store_##name(out + half, __imag__ product);                                        \
    }                                                                                      \
    static const scalar name = {sizeof(type), make_##name, is_nan_##name, apply_##name,    \
                                multiply_##name};

/* half_kernels.c checks the values of the 16-bit floats. Here each element alone must give what it
 * gives in a row. */
#define NARROW(name, element, infinite)                                                    \
    static bool is_nan_##name(const char *at)                                              \
    {                                                                                      \
        return (load_u16(at) & INT16_MAX) > (infinite);                                    \
    }                                                                                      \
    static bool apply_##name(operation op, char *out, const char *left, const char *right) \
    {                                                                                      \
        if (op <= OP_MAX)                                                                  \
            reduce_kernel_in(SET_PORTABLE, op, element)(out, left, right, 2);              \
        return op <= OP_MAX;                                                               \
    }                                                                                      \
    static const scalar name = {2, make_u16, is_nan_##name, apply_##name, NULL};

#define PAIR(value, index)                                                          \
    static void locate_##value##_##index(operation op, char *out, const char *left, \
                                         const char *right)                         \
    {                                                                               \
        const size_t at = value.size;                                               \
        const __auto_type a = load_##value(left);                                   \
        const __auto_type b = load_##value(right);                                  \
        const char *winner = right;                                                 \
        if (a == b ? load_##index(left + at) < load_##index(right + at)             \
                   : (op == OP_MINLOC ? a < b : a > b))                             \
            winner = left;                                                          \
        store_##value(out, load_##value(winner));                                   \
        store_##index(out + at, load_##index(winner + at));                         \
    }

INTEGER(i8, int8_t)
INTEGER(i16, int16_t)
INTEGER(i32, int32_t)
INTEGER(i64, int64_t)
INTEGER(i128, __int128_t)
INTEGER(u8, uint8_t)
INTEGER(u16, uint16_t)
INTEGER(u32, uint32_t)
INTEGER(u64, uint64_t)
NARROW(f16, ELEMENT_HALF, 0x7c00)
NARROW(bf16, ELEMENT_BFLOAT, 0x7f80)
REAL(f32, float)
REAL(f64, double)
REAL(extended, long double)
REAL(f128, quad)
PAIR(i16, i32)
PAIR(i32, i32)
PAIR(i64, i32)
PAIR(i64, i64)
PAIR(f32, i32)
PAIR(f64, i32)
PAIR(extended, i32)
PAIR(f32, f32)
PAIR(f64, f64)

/* Two scalars make a pair if there is `locate`, and otherwise a complex number. */
static const struct {
    const scalar *first, *second;
    void (*locate)(operation op, char *out, const char *left, const char *right);
} elements[ELEMENTS] = {
    [ELEMENT_I8] = {.first = &i8},
    [ELEMENT_I16] = {.first = &i16},
    [ELEMENT_I32] = {.first = &i32},
    [ELEMENT_I64] = {.first = &i64},
    [ELEMENT_I128] = {.first = &i128},
    [ELEMENT_U8] = {.first = &u8},
    [ELEMENT_U16] = {.first = &u16},
    [ELEMENT_U32] = {.first = &u32},
    [ELEMENT_U64] = {.first = &u64},
    [ELEMENT_HALF] = {.first = &f16},
    [ELEMENT_BFLOAT] = {.first = &bf16},
    [ELEMENT_FLOAT] = {.first = &f32},
    [ELEMENT_DOUBLE] = {.first = &f64},
    [ELEMENT_LONG_DOUBLE] = {.first = &extended},
    [ELEMENT_QUAD] = {.first = &f128},
    [ELEMENT_FLOAT_COMPLEX] = {&f32, &f32, NULL},
    [ELEMENT_DOUBLE_COMPLEX] = {&f64, &f64, NULL},
    [ELEMENT_LONG_DOUBLE_COMPLEX] = {&extended, &extended, NULL},
    [ELEMENT_QUAD_COMPLEX] = {&f128, &f128, NULL},
    [ELEMENT_I16_I32] = {&i16, &i32, locate_i16_i32},
    [ELEMENT_I32_I32] = {&i32, &i32, locate_i32_i32},
    [ELEMENT_I64_I32] = {&i64, &i32, locate_i64_i32},
    [ELEMENT_I64_I64] = {&i64, &i64, locate_i64_i64},
    [ELEMENT_FLOAT_I32] = {&f32, &i32, locate_f32_i32},
    [ELEMENT_DOUBLE_I32] = {&f64, &i32, locate_f64_i32},
    [ELEMENT_LONG_DOUBLE_I32] = {&extended, &i32, locate_extended_i32},
    [ELEMENT_FLOAT_FLOAT] = {&f32, &f32, locate_f32_f32},
    [ELEMENT_DOUBLE_DOUBLE] = {&f64, &f64, locate_f64_f64},
};

static bool reference(operation op, element type, char *out, const char *left, const char *right)
{
    const scalar *const first = elements[type].first;
    if (!elements[type].second)
        return first->apply(op, out, left, right);
    if (elements[type].locate) {
        elements[type].locate(op, out, left, right);
        return op == OP_MINLOC || op == OP_MAXLOC;
    }
    for (size_t at = 0; op == OP_SUM && at <= first->size; at += first->size)
        first->apply(op, out + at, left + at, right + at);
    if (op == OP_PROD)
        first->multiply_complex(out, left, right);
    return op == OP_SUM || op == OP_PROD;
}

static void make(element type, char *to, size_t count)
{
    for (; count > 0; count--, to += element_size(type)) {
        elements[type].first->make(to);
        if (elements[type].second)
            elements[type].second->make(to + elements[type].first->size);
    }
}

/* C does not say which NaN arithmetic gives. */
static void accept_any_nan(element type, char *expected, const char *got, size_t bytes)
{
    const scalar *const part = elements[type].first;
    for (size_t at = 0; part->is_nan && at < bytes; at += part->size)
        if (part->is_nan(expected + at) && part->is_nan(got + at))
            memcpy(expected + at, got + at, part->size);
}

static void check(operation op, element type, size_t count)
{
    static char operands[2][ROOM], results[ROOM], expected[ROOM], got[ROOM];
    const size_t size = element_size(type), bytes = count * size, start = next() % SLACK;
    char *const left = operands[0] + next() % SLACK, *const right = operands[1] + next() % SLACK;
    make(type, left, count);
    make(type, right, count);
    memset(results, 0x5a, ROOM);
    for (size_t at = 0; at < bytes; at += size)
        reference(op, type, results + start + at, left + at, right + at);

    for (instruction_set set = 0; set <= best_instruction_set(); set++)
        for (int shared = 0; shared < 3; shared++) { /* `out` is apart, left, or right */
            char *const out = (char *)memset(got, 0x5a, ROOM) + start;
            if (shared)
                memcpy(out, shared == 1 ? left : right, bytes);
            reduce_kernel_in(set, op, type)(out, shared == 1 ? out : left,
                                            shared == 2 ? out : right, bytes);
            memcpy(expected, results, ROOM);
            if (op == OP_SUM || op == OP_PROD)
                accept_any_nan(type, expected + start, out, bytes);
            if (memcmp(expected, got, ROOM) != 0)
                fail_msg("set %u, operation %u, element %u, count %zu, sharing %d", set, op, type,
                         count, shared);
        }
}

static void check_all(void)
{
    static const size_t counts[] = {0,  1,  2,  3,  4,  7,  8,  9,   15,  16,
                                    17, 31, 33, 63, 64, 65, 97, 128, 191, MOST};
    for (element type = 0; type < ELEMENTS; type++)
        for (operation op = 0; op < OPERATIONS; op++)
            for (size_t i = 0; reduce_kernel_for(op, type) && i < LENGTH(counts); i++)
                check(op, type, counts[i]);
}

static void ordinary_numbers_agree_with_plain_c(void **state)
{
    (void)state;
    with_specials = false;
    check_all();
}

static void infinities_nans_and_signed_zeros_agree_with_plain_c(void **state)
{
    (void)state;
    with_specials = true;
    check_all();
}

static void there_is_a_kernel_just_where_the_operation_applies(void **state)
{
    (void)state;
    const char zero[WIDEST] = {0};
    char out[WIDEST];
    for (element type = 0; type < ELEMENTS; type++) {
        const scalar *const second = elements[type].second;
        assert_int_equal(element_size(type),
                         elements[type].first->size + (second ? second->size : 0));
        for (operation op = 0; op < OPERATIONS; op++) {
            assert_int_equal(!!reduce_kernel_for(op, type), reference(op, type, out, zero, zero));
            assert_true(reduce_kernel_for(op, type) ==
                        reduce_kernel_in(best_instruction_set(), op, type));
        }
        assert_null(reduce_kernel_for(OPERATIONS, type));
    }
    assert_null(reduce_kernel_for(OP_SUM, ELEMENTS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(there_is_a_kernel_just_where_the_operation_applies),
        cmocka_unit_test(ordinary_numbers_agree_with_plain_c),
        cmocka_unit_test(infinities_nans_and_signed_zeros_agree_with_plain_c),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
