/* The 16-bit floats in each instruction set and rounding mode. The reference rounds the exact
 * result with rint, and is itself compared with the compiler's _Float16 where there is one. */
#include "core/kernels/reduce.h"

#include <fenv.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { VALUES = 1 << 16, SIGN = 0x8000 };

typedef struct {
    element element;
    int fraction_bits, bias;
} format;

static const format formats[] = {{ELEMENT_HALF, 10, 15}, {ELEMENT_BFLOAT, 7, 127}};
static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};

static double value_of(const format *f, uint16_t bits)
{
    const int exponent = (bits & ~SIGN) >> f->fraction_bits, one = 1 << f->fraction_bits;
    const int fraction = bits & (one - 1), scale = -f->bias - f->fraction_bits;
    const double size = exponent == 0             ? ldexp(fraction, 1 + scale)
                        : exponent <= 2 * f->bias ? ldexp(one + fraction, exponent + scale)
                        : fraction                ? NAN
                                                  : INFINITY;
    return bits & SIGN ? -size : size;
}

static double rounded(const format *f, double x)
{
    if (x == 0 || !isfinite(x))
        return x;
    const int last_digit = (ilogb(x) > -f->bias ? ilogb(x) : 1 - f->bias) - f->fraction_bits;
    const double y = ldexp(rint(ldexp(x, -last_digit)), last_digit);
    const double largest = ldexp((2 << f->fraction_bits) - 1, f->bias - f->fraction_bits);
    const int mode = fegetround();
    const bool overflows = mode == FE_TONEAREST || mode == (x > 0 ? FE_UPWARD : FE_DOWNWARD);
    return fabs(y) <= largest ? y : copysign(overflows ? INFINITY : largest, x);
}

static bool same(double a, double b)
{
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static double reference(const format *f, operation op, uint16_t left, uint16_t right)
{
    const double a = value_of(f, left), b = value_of(f, right);
    if (op == OP_MIN || op == OP_MAX)
        return (op == OP_MIN ? a < b : a > b) ? a : b;
    const double result = rounded(f, op == OP_SUM ? a + b : a * b);
#ifdef __FLT16_MAX__
    if (f->element == ELEMENT_HALF) {
        const _Float16 x = (_Float16)a, y = (_Float16)b, plain = op == OP_SUM ? x + y : x * y;
        assert_true(same(result, plain));
    }
#endif
    return result;
}

/* Each value meets one that is near it in size, its own negative, or any at all. */
static uint16_t partner_of(const format *f, size_t i, uint64_t seed)
{
    const size_t any = hash_bits(hash_bits(seed * VALUES + i, 40) * (i | 1), 24);
    const size_t near = (i + any % ((size_t)8 << f->fraction_bits)) ^ (any >> 8 & SIGN);
    return (uint16_t)(any >> 20 == 0 ? i ^ SIGN : any >> 20 < 9 ? near : any);
}

static void check_every_value(const format *f, operation op, uint64_t seed)
{
    static uint16_t left[VALUES], right[VALUES], got[SET_AVX512 + 1][VALUES];
    for (size_t i = 0; i < VALUES; i++) {
        left[i] = (uint16_t)i;
        right[i] = partner_of(f, i, seed);
    }
    for (instruction_set set = 0; set <= best_instruction_set(); set++)
        reduce_kernel_in(set, op, f->element)(got[set], left, right, sizeof left);
    for (size_t i = 0; i < VALUES; i++) {
        const double expected = reference(f, op, left[i], right[i]);
        for (instruction_set set = 0; set <= best_instruction_set(); set++)
            if (!same(expected, value_of(f, got[set][i])))
                fail_msg("set %u, element %u, mode %d: %04x (operation %u) %04x gave %04x, not %a",
                         set, f->element, fegetround(), left[i], op, right[i], got[set][i],
                         expected);
    }
}

static void every_value_rounds_as_in_plain_c(void **state)
{
    (void)state;
    uint64_t seed = 0;
    for (size_t m = 0; m < LENGTH(modes); m++)
        for (size_t f = 0; f < LENGTH(formats); f++)
            for (operation op = OP_SUM; op <= (m ? OP_PROD : OP_MAX); op++) {
                fesetround(modes[m]);
                check_every_value(&formats[f], op, ++seed);
                fesetround(FE_TONEAREST);
            }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_value_rounds_as_in_plain_c)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
