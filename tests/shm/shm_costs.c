/* Holds the costs of the shared-memory algorithms, and the choice among them, to the clock's model
 * of a large node. With an argument, prints every cell. */
#include "select/shm.h"
#include "verify/shm/data.h"
#include "verify/shm/verify.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static bool prints;

/* Returns how many faults there are. */
static int check_cell(const scenario *s)
{
    const node large = {.single_copy = true};
    const problem x = {s->collective, s->ranks, .bytes = s->bytes, .unit = s->unit,
                       .commutes = true};
    candidate ranked[MOST_CANDIDATES];
    method chosen;
    const bool stays = select_shm(&chosen, &large, &x, BLOCKING);
    double best = INFINITY, own = 0;
    int faults = 0;
    for (size_t i = 0, count = rank_shm_candidates(&x, ranked); i < count; i++) {
        const method *const how = &ranked[i].method;
        double seconds;
        error_text why;
        if (!shm_clock(s, how, &seconds, &why))
            fail_msg("%s", why.text);
        const double ratio = 1e-15 * (double)ranked[i].time / seconds;
        const bool is_chosen = stays && how->algorithm == chosen.algorithm;
        faults += ratio > 2 || ratio < 0.5;
        if (prints || ratio > 2 || ratio < 0.5)
            printf("%-20s %3d ranks %7zu bytes %c %-16s %9.2f us, predicted %.2f times that\n",
                   collective_name(s->collective), s->ranks, s->bytes, is_chosen ? '*' : ' ',
                   how->algorithm->name, 1e6 * seconds, ratio);
        best = how->value[PARAMETER_THRESHOLD] ? best : fmin(best, seconds);
        own = is_chosen ? seconds : own;
    }
    /* A broadcast cannot choose by size. */
    if (own > (s->collective == BCAST ? 2.5 : 1.5) * best) {
        printf("%s of %zu bytes on %d ranks: the choice takes %.2f times the best\n",
               collective_name(s->collective), s->bytes, s->ranks, own / best);
        faults++;
    }
    return faults;
}

static void costs_and_choices_follow_the_clock(void **state)
{
    static const int counts[] = {16, 64, 192};
    static const size_t sizes[] = {8, 512, 4 * KiB, 64 * KiB};
    int faults = 0, cells = 0;
    for (collective which = 0; which < GLOBAL_COLLECTIVES; which++)
        for (size_t i = 0; i < LENGTH(counts) && !traits_of(which)->uneven; i++)
            for (size_t k = 0; k < (which == BARRIER ? 1 : LENGTH(sizes)); k++) {
                const scenario s = {which, counts[i], .bytes = which == BARRIER ? 0 : sizes[k],
                                    .unit = collective_reduces(which) ? 8 : 1, .commutes = true};
                if (shm_data_bytes(&s) <= 32 * MiB) {
                    faults += check_cell(&s);
                    cells++;
                }
            }
    assert_true(cells > 100);
    assert_int_equal(faults, 0);
}

int main(int argc, char **argv)
{
    prints = argc > 1;
    const struct CMUnitTest tests[] = {cmocka_unit_test(costs_and_choices_follow_the_clock)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
