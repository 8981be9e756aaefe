#include "bench/results.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void summary_leaves_out_skipped_and_wrong_cells(void **state)
{
    (void)state;
    cell cells[] = {{.samples = 4, .microseconds = {[TUTTI] = 1, [HOST] = 8}},
                    {.samples = 0},
                    {.samples = 4, .wrong = {[HOST] = true}, .microseconds = {9, 1}},
                    {.samples = 4, .microseconds = {[TUTTI] = 6, [HOST] = 3}}};
    const bench_summary all = summarise(&(bench_results){.cells = cells, .count = 4});
    assert_float_equal(all.geometric_mean, 2, 1e-6);
    assert_ptr_equal(all.worst, &cells[3]);
    assert_null(summarise(&(bench_results){.cells = &cells[1], .count = 2}).worst);
}

static void each_group_has_its_own_median(void **state)
{
    (void)state;
    const double samples[] = {1, 10, 1000, 20, 3, 40, 2};
    double scratch[LENGTH(samples)];
    assert_float_equal(mean_of_medians(samples, LENGTH(samples), 1, scratch), 10, 1e-6);
    assert_float_equal(mean_of_medians(samples, LENGTH(samples), 2, scratch), 11.25, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(summary_leaves_out_skipped_and_wrong_cells),
                                       cmocka_unit_test(each_group_has_its_own_median)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
