/* The verifier passes the real lowered programs, and catches faults planted in them. */
#include "verify/lowered.h"
#include "verify/sweep.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void every_lowered_algorithm_is_right(void **state)
{
    size_t cases = 0;
    FOR_EACH_ALGORITHM (a) {
        for (int ranks = 1; a->on_device && ranks <= 33; ranks++) {
            const sweep w = {method_of(a), false, ranks, NOBODY, ANY_SIZE, 12, verify_lowered};
            error_text why;
            if (!sweep_run(&w, &cases, &why))
                fail_msg("%s", why.text);
        }
    }
    assert_true(cases > 5000);
}

typedef enum { LOWER_BY_ONE, DROP, RAISE_BY_ONE } change;
static count_kind target;
static change planted;

static void change_thresholds(program *p, int rank)
{
    for (instruction *i = p->instructions; i < p->instructions + p->length; i++)
        for (prerequisite *c = i->prerequisites; c < i->prerequisites + i->prerequisite_count; c++)
            if (c->kind == target && c->threshold)
                c->threshold = planted == DROP ? 0 : c->threshold + (planted ? 1 : -1);
}

static void miscount_fragments(program *p, int rank)
{
    if (rank == 0)
        p->instructions[p->length - 1].fragments++;
}

static void expect_fault(collective which, const char *text, tampering *tamper, const char *words)
{
    const scenario s = {which, 5, .bytes = which == BARRIER ? 0 : 96, .unit = 1, .commutes = true};
    method how;
    error_text why;
    assert_true(method_parse(which, text, &how, &why));
    assert_true(verify_lowered(&s, &how, &why));
    assert_false(verify_tampered(&s, &how, tamper, &why));
    if (!strstr(why.text, words) || !strstr(why.text, "rank "))
        fail_msg("%s", why.text);
}

static void planted_faults_are_caught(void **state)
{
    const struct {
        count_kind target;
        change change;
        collective collective;
        const char *method, *words;
    } faults[] = {
        {COUNT_OF_INSTRUCTION, DROP, REDUCE, "linear", "races with"},
        {COUNT_OF_INSTRUCTION, LOWER_BY_ONE, GATHER, "binomial", "races with"},
        {COUNT_OF_INSTRUCTION, RAISE_BY_ONE, BCAST, "binomial", "never ends"},
        {COUNT_OF_INSTRUCTION, DROP, BARRIER, "tree", "may leave before"},
        {COUNT_SIGNALS_IN, LOWER_BY_ONE, BCAST, "linear", "is not ready"},
        {COUNT_SIGNALS_OUT, DROP, BCAST, "pipeline:segment=8", "out of turn"},
    };
    for (size_t i = 0; i < LENGTH(faults); i++) {
        target = faults[i].target;
        planted = faults[i].change;
        expect_fault(faults[i].collective, faults[i].method, change_thresholds, faults[i].words);
    }
    expect_fault(REDUCE, "linear", miscount_fragments, "fragments");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_lowered_algorithm_is_right),
        cmocka_unit_test(planted_faults_are_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
