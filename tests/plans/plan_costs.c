/* The cost model, against the clock, which runs the real plans. */
#include "check.h"

#include "select/predict.h"
#include "verify/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static problem first_problem(const scenario *s)
{
    return (problem){s->collective,
                     s->ranks,
                     .root = s->root,
                     .bytes = s->bytes,
                     .unit = s->unit,
                     .commutes = s->commutes,
                     .placement = s->placement,
                     .shares_memory = s->shares_memory};
}

static double clocked(const scenario *s, const method *how, const link_model *link)
{
    timeline t;
    error_text why;
    if (!clock_run(s, how, link, &t, &why))
        fail_msg("%s", why.text);
    const double seconds = t.end;
    timeline_free(&t);
    return seconds;
}

TEST(the_choice_is_near_the_best_by_the_clock)
{
    const collective some[] = {BCAST, REDUCE, ALLREDUCE, GATHER, SCATTER, ALLGATHER, ALLTOALL};
    const int shapes[][2] = {{8, 4}, {13, 13}, {20, 3}};
    const size_t sizes[] = {8, 2 * KiB, 256 * KiB};
    double sum = 0, cases = 0;
    for (size_t i = 0; i < LENGTH(some) * LENGTH(shapes) * LENGTH(sizes); i++)
        for (link_kind kind = LINK_TCP; kind <= LINK_FABRIC; kind++, cases++) {
            const int *const shape = shapes[i % LENGTH(shapes)];
            placement *const where = placement_deal(shape[0], shape[1], shape[1] == 3);
            const scenario s = {some[i / LENGTH(shapes) / LENGTH(sizes)],
                                shape[0],
                                .bytes = sizes[i / LENGTH(shapes) % LENGTH(sizes)],
                                .unit = 8,
                                .commutes = true,
                                .placement = where,
                                .shares_memory = true};
            const problem x = first_problem(&s);
            const link_model link = {.kind = kind};
            candidate ranked[MOST_CANDIDATES];
            const size_t count = rank_candidates(&x, &link, ranked);
            const double chosen = clocked(&s, &ranked[0].method, &link);
            double best = chosen;
            for (size_t k = 1; k < count; k++)
                best = fmin(best, clocked(&s, &ranked[k].method, &link));
            if (chosen > 1.6 * best)
                fail_msg("%s of %zu bytes on %d ranks, link %d: %s takes %.2f times the best",
                         collective_name(s.collective), s.bytes, s.ranks, kind,
                         method_format(&ranked[0].method).text, chosen / best);
            sum += chosen / best;
            free(where);
        }
    print_message("on average %.3f times the best\n", sum / cases);
    assert_true(sum / cases < 1.1);
}

static void note_winners(const placement *where, int ranks, bool won[ALGORITHMS])
{
    size_t *const starts = calloc((size_t)ranks + 1, sizeof *starts);
    for (collective which = 0; which < COLLECTIVES; which++)
        for (size_t bytes = 8; bytes <= 16 * MiB; bytes *= 8)
            for (int variant = 0; variant < 4; variant++) {
                starts[ranks] = bytes; /* the last rank has it all */
                const problem x = {which,
                                   ranks,
                                   .out_starts = which == ALLGATHERV && variant > 1 ? starts : NULL,
                                   .root = collective_has_root(which),
                                   .bytes = bytes,
                                   .unit = 8,
                                   .commutes = variant < 2 || !collective_reduces(which),
                                   .placement = where,
                                   .shares_memory = true};
                const link_model link = {.kind = variant % 2 ? LINK_AUTO : LINK_FABRIC};
                candidate ranked[MOST_CANDIDATES];
                rank_candidates(&x, &link, ranked);
                for (size_t i = 0; i < ALGORITHMS; i++)
                    won[i] |= ranked[0].method.algorithm == catalogue[i];
            }
    free(starts);
}

static bool is_for_many_nodes(const algorithm *a)
{
    const char *const names[] = {"circulant",   "double_tree", "exchange",
                                 "interleaved", "balanced",    "butterfly"};
    for (size_t i = 0; i < LENGTH(names); i++)
        if (!strcmp(a->name, names[i]))
            return true;
    return a->by_node;
}

TEST(every_schedule_for_many_nodes_wins_somewhere)
{
    const int shapes[][2] = {{4, 2},     {24, 3},     {56, 7}, {101, 101},
                             {200, 200}, {1600, 200}, {512, 4}};
    bool won[ALGORITHMS] = {0};
    for (size_t i = 0; i < LENGTH(shapes); i++) {
        placement *const where = placement_deal(shapes[i][0], shapes[i][1], false);
        note_winners(where, shapes[i][0], won);
        where->shared_processors = 2;
        note_winners(where, shapes[i][0], won);
        free(where);
    }
    for (size_t i = 0; i < ALGORITHMS; i++)
        if (is_for_many_nodes(catalogue[i]) && !won[i])
            fail_msg("%s %s never wins", collective_name(catalogue[i]->collective),
                     catalogue[i]->name);
}

TEST(links_are_read_and_written_back)
{
    const char *const good[][2] = {
        {"TCP", "tcp"},
        {"bandwidth=12.5GB/s", "auto:bandwidth=100Gbit"},
        {"fabric:eager=8k,latency=1.5us,overhead=200NS",
         "fabric:latency=1500ns,overhead=200ns,eager=8k"},
    };
    const char *const bad[][2] = {
        {"ethernet", "auto, tcp, fabric and memory"}, {"tcp:latency=5", "a time such as"},
        {"tcp:latency=-1us", "a time such as"},       {"bandwidth=0Gbit", "above zero"},
        {"tcp:speed=1Gbit", "not 'speed'"},           {"tcp:latency", "key=value"},
    };
    link_model link;
    error_text why;
    for (size_t i = 0; i < LENGTH(good); i++)
        for (size_t spelling = 0; spelling < 2; spelling++) {
            assert_true(link_parse(good[i][spelling], &link, &why));
            assert_string_equal(link_format(&link).text, good[i][1]);
        }
    for (size_t i = 0; i < LENGTH(bad); i++) {
        assert_false(link_parse(bad[i][0], &link, &why));
        assert_non_null(strstr(why.text, bad[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_choice_is_near_the_best_by_the_clock),
        cmocka_unit_test(every_schedule_for_many_nodes_wins_somewhere),
        cmocka_unit_test(links_are_read_and_written_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
