#include "check.h"

#include "select/predict.h"

#include <stdlib.h>

TEST(spellings_of_one_method_agree)
{
    const char *const spellings[] = {"chain:fanout=3,segment=32k", "CHAIN:Segment=32KiB,FANOUT=3",
                                     " chain : fanout = 3 ,\tsegment=32768, on=P2P\r\n",
                                     "2:fanout=3,segment=32K"};
    for (size_t i = 0; i < LENGTH(spellings); i++) {
        method how;
        error_text why;
        assert_true(method_parse(BCAST, spellings[i], &how, &why));
        const method_text written = method_format(&how);
        assert_string_equal(written.text, spellings[0]);
    }
}

static void assert_reads_back(const method *how)
{
    method again;
    error_text why;
    assert_true(method_parse(how->algorithm->collective, method_format(how).text, &again, &why));
    assert_true(methods_equal(how, &again));
}

TEST(every_method_reads_back)
{
    FOR_EACH_ALGORITHM (a) {
        method usual = method_of(a), least = usual, most = usual;
        for (parameter i = 0; i < PARAMETERS; i++)
            if (algorithm_takes(a, i)) {
                least.value[i] = parameter_ranges[i].least;
                most.value[i] = parameter_ranges[i].most;
            }
        most.on_device = a->on_device;
        assert_reads_back(&usual);
        assert_reads_back(&least);
        assert_reads_back(&most);
        if (a->number)
            assert_ptr_equal(algorithm_numbered(a->collective, a->number), a);
    }
}

TEST(refusals_name_the_cause_and_the_choices)
{
    static const char *const cases[][2] = {
        {"", "no algorithm ''"},
        {"0", "no algorithm '0'"},
        {"4294967298", "no algorithm"},
        {"fast", "choose from linear, chain, pipeline"},
        {"chain:radix=2", "it takes fanout, segment, fragment, on"},
        {"chain:", "expected key=value"},
        {"chain:fanout", "expected key=value, not 'fanout'"},
        {"chain:fanout=0", "from 1 to 64, not '0'"},
        {"chain:fanout=1k", "from 1 to 64"},
        {"knomial:radix=65", "from 2 to 64"},
        {"chain:segment=-1", "a size such as 32k"},
        {"chain:segment=2T", "up to 1T"},
        {"chain:on=gpu", "p2p or device"},
        {"split_binary:on=device", "these can: linear, chain"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        method how = {0};
        error_text why;
        assert_false(method_parse(BCAST, cases[i][0], &how, &why));
        assert_says(why.text, cases[i][1]);
        assert_null(how.algorithm);
    }
}

TEST(random_text_is_read_back_or_refused)
{
    static const char *const pieces[] = {"kary",     "chain", ":",      ",",          "=", "radix=",
                                         "segment=", "on=",   "device", "4",          "0", "k",
                                         " ",        "\xff",  "%s",     "99999999999"};
    unsigned seed = 1, accepted = 0;
    for (int i = 0; i < 100000; i++) {
        error_text text = {"kary:"}, why = {""};
        for (int n = i % 1000 ? 1 + i % 6 : 200; n > 0; n--)
            append_error(&text, "%s", pieces[(size_t)rand_r(&seed) % LENGTH(pieces)]);
        method how;
        if (method_parse(REDUCE, text.text, &how, &why)) {
            assert_reads_back(&how);
            accepted++;
        } else {
            assert_true(why.text[0]);
        }
    }
    assert_true(accepted > 100);
}

TEST(algorithms_apply_only_where_they_are_right)
{
    problem x = {.collective = ALLTOALL, .ranks = 2};
    assert_true(algorithm_applies(&ALLTOALL_two_proc, &x));
    assert_false(algorithm_applies(&ALLTOALL_inter, &x));
    assert_false(algorithm_applies(&BCAST_linear, &x));
    x.ranks = 3;
    assert_false(algorithm_applies(&ALLTOALL_two_proc, &x));
    x.remote_ranks = 2;
    assert_false(algorithm_applies(&ALLTOALL_linear, &x));
    x = (problem){.collective = REDUCE, .ranks = 3, .root = 1};
    assert_false(algorithm_applies(&REDUCE_binomial, &x));
    assert_true(algorithm_applies(&REDUCE_in_order_binary, &x));
}

TEST(a_list_of_candidates_holds_any_collective)
{
    size_t counts[COLLECTIVES] = {0};
    FOR_EACH_ALGORITHM (a)
        assert_in_range(++counts[a->collective], 1, MOST_CANDIDATES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_of_one_method_agree),
        cmocka_unit_test(every_method_reads_back),
        cmocka_unit_test(a_list_of_candidates_holds_any_collective),
        cmocka_unit_test(refusals_name_the_cause_and_the_choices),
        cmocka_unit_test(random_text_is_read_back_or_refused),
        cmocka_unit_test(algorithms_apply_only_where_they_are_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
