/* The arithmetic of --compare, on calls whose true times are known. */
#include "diagnostics/comparison.h"
#include "diagnostics/names.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static unsigned short dice[3] = {1, 2, 3};
static comparison compared;

/* Calls scatter widely, every seventh is three times as long, and the machine has moods. */
static verdict simulate(int calls, double host, double tutti, double other_seconds)
{
    cell_samples samples = {0};
    const uint64_t seed = (uint64_t)nrand48(dice);
    double mood = 1, seconds = 0;
    for (int i = 0; i < calls; i++) {
        const compared_side which = side_for_call(seed, (uint64_t)i);
        mood = erand48(dice) < 0.01 ? 0.5 + erand48(dice) : mood;
        const double length = (which == SIDE_HOST ? host : tutti) * mood * (0.5 + erand48(dice)) *
                              (i % 7 ? 1 : 3) * 7 / 9;
        samples_add(&samples, which, length);
        seconds += length;
    }
    compared.cells[BCAST][1] = projection_of(&samples);
    return verdict_of(&compared, 1, seconds + other_seconds, seconds);
}

static void each_side_gets_half_of_any_rhythm(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++)
        for (uint64_t period = 1; period <= 64; period++) {
            uint64_t hosts = 0;
            for (uint64_t i = 0; i < 2048; i++)
                hosts += side_for_call(seed, i * period);
            assert_in_range(hosts, period == 1 ? 1024 : 900, period == 1 ? 1024 : 1148);
        }
}

static void equal_sides_seldom_differ(void **state)
{
    (void)state;
    for (int calls = 20; calls <= 20000; calls *= 10) {
        int outside = 0;
        for (int trial = 0; trial < 200; trial++) {
            const verdict v = simulate(calls, 1e-6, 1e-6, 0);
            outside += fabs(v.saved) > compared.cells[BCAST][1].margin;
        }
        assert_in_range(outside, 0, 18);
    }
}

static void a_difference_is_found(void **state)
{
    (void)state;
    const verdict gain = simulate(100000, 3e-6, 1e-6, 1), loss = simulate(100000, 1e-6, 3e-6, 1);
    assert_int_equal(gain.finding, FASTER);
    assert_int_equal(loss.finding, SLOWER);
    assert_true(fabs(gain.saved - 0.2) < 0.01 && fabs(loss.saved + 0.2) < 0.01);
    assert_true(fabs(gain.host_run - 1.3) < 0.01);
}

static void it_says_when_it_cannot_tell(void **state)
{
    (void)state;
    assert_int_equal(simulate(0, 3e-6, 1e-6, 1).finding, NOTHING_COMPARED);
    assert_int_equal(simulate(6, 3, 1, 1).finding, TOO_FEW);
    assert_int_equal(simulate(1000, 3e-6, 1e-6, 1).finding, TOO_SMALL);
}

static void text_becomes_printable(void **state)
{
    (void)state;
    char text[16];
    copy_printable(text, sizeof text, "a\x1b\xc3\xa9\xc0\x80\xed\xa0\x80\xf0\x9f");
    assert_string_equal(text, "a?\xc3\xa9???????");
    copy_printable(text, 4, "ab\xc3\xa9");
    assert_string_equal(text, "ab");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_side_gets_half_of_any_rhythm),
        cmocka_unit_test(equal_sides_seldom_differ), cmocka_unit_test(a_difference_is_found),
        cmocka_unit_test(it_says_when_it_cannot_tell), cmocka_unit_test(text_becomes_printable)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
