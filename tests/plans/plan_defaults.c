#include "check.h"

#include "select/defaults.h"
#include "verify/verify.h"

#include <stdlib.h>

/* Every rank that moves data must choose alike, and what they choose must be right. */
static void assert_sound(const scenario *s)
{
    method chosen = {0};
    for (int rank = 0; rank < scenario_ranks(s); rank++) {
        role r;
        assert_true(scenario_role(s, rank, &r));
        const method mine = default_method(&r.problem, &(link_model){0});
        assert_true(algorithm_applies(mine.algorithm, &r.problem));
        assert_true(rank == 0 || methods_equal(&mine, &chosen));
        chosen = mine;
        free(r.starts);
    }
    error_text why;
    if (!verify(s, &chosen, &why))
        fail_msg("%s", why.text);
}

TEST(defaults_are_agreed_and_right)
{
    const int counts[] = {1, 2, 3, 8, 9, 18};
    const size_t sizes[] = {0, 8, 4 * KiB, 16 * KiB, 96 * KiB, 2 * MiB};
    for (collective which = 0; which < GLOBAL_COLLECTIVES; which++)
        for (size_t i = 0; i < LENGTH(counts) * LENGTH(sizes); i++)
            for (int variant = 0; variant < 7; variant++) {
                const int ranks = counts[i % LENGTH(counts)];
                placement *const where =
                    variant > 3 ? placement_deal(ranks, (ranks + 2) / 3, variant > 4) : NULL;
                scenario s = {which,
                              ranks,
                              .remote_ranks = variant == 3 && which < SCAN ? 4 : 0,
                              .root = collective_has_root(which) ? ranks / 2 : 0,
                              .bytes = sizes[i / LENGTH(counts)],
                              .unit = collective_reduces(which) ? 8 : 1,
                              .commutes = variant % 5 != 1,
                              .placement = where,
                              .shares_memory = variant == 4};
                s.in_place = variant == 2 && scenario_allows_in_place(&s);
                assert_sound(&s);
                free(where);
            }
}

/* Time is in proportion to steps and rounds, which can be counted. */
TEST(one_rank_of_a_million_plans_little)
{
    const collective some[] = {BARRIER, BCAST, REDUCE, ALLREDUCE, GATHER, SCATTER};
    const int ranks[] = {0, 1, 333333, 524288, 999999};
    for (size_t c = 0; c < LENGTH(some); c++)
        for (size_t r = 0; r < LENGTH(ranks); r++)
            for (size_t bytes = 8; bytes <= 2 * MiB; bytes *= 8) {
                const problem x = {some[c],        1000000,   ranks[r],
                                   .bytes = bytes, .unit = 8, .commutes = true};
                const method how = default_method(&x, &(link_model){0});
                plan p = {0};
                while (plan_next_round(&p, &x, &how))
                    continue;
                assert_in_range(p.end + p.rounds, 1, 1000);
                assert_in_range(plan_footprint(&p), 1, 128 * KiB);
                plan_free(&p);
            }
}

/* A butterfly carries half as much again over the root's link, and took twice as long. */
TEST(a_rooted_call_of_middle_length_crosses_each_link_once)
{
    const int shapes[][2] = {{8, 4}, {6, 3}, {6, 2}};
    for (size_t i = 0; i < LENGTH(shapes); i++) {
        placement *const where = placement_deal(shapes[i][0], shapes[i][1], false);
        where->bandwidth = 400000000;
        for (collective which = BCAST; which <= REDUCE; which++)
            for (size_t bytes = 24 * KiB; bytes <= 64 * KiB; bytes += 8 * KiB) {
                const problem x = {which,
                                   shapes[i][0],
                                   .bytes = bytes,
                                   .unit = 8,
                                   .commutes = true,
                                   .placement = where,
                                   .shares_memory = true};
                const method how = default_method(&x, &(link_model){0});
                assert_true(how.algorithm->by_node || !strcmp(how.algorithm->name, "pipeline"));
            }
        free(where);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_agreed_and_right),
        cmocka_unit_test(one_rank_of_a_million_plans_little),
        cmocka_unit_test(a_rooted_call_of_middle_length_crosses_each_link_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
