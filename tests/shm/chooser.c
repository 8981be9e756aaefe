/* The chooser and its races, on timings that are made up. */
#include "shm/chooser.h"

#include "core/kernels/race.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static scoreboard board;
static const contest_kind kind = {
    ALLTOALL,         .ranks = 2,      .bytes = MiB,        .may_lend = true,
    .may_pull = true, .may_cut = true, .may_lengthen = true};
static uint32_t calls;

/* Each respect in which a way differs from the best costs a third more. */
static double cost(way w, way best)
{
    const int faults = (w.lends != best.lends) +
                       (w.lends && w.pulls != (best.lends && best.pulls)) +
                       (w.lends ? 0 : abs(w.fragment_shift - best.fragment_shift));
    return 1e5 * (1 + (faults + 3 * (w.lends != best.lends)) / 3.0);
}

/* Gives the mean cost, in units of the best. One time in 20 is far too long. */
static double run(contest *c, way best, int count)
{
    static unsigned short seed[3] = {1, 2, 3};
    double total = 0;
    for (int i = 0; i < count; i++) {
        way w;
        const bool is_timed = contest_advise(c, ++calls, &w);
        const double noise = erand48(seed) < 0.05 ? 10 : 0.9 + 0.2 * erand48(seed);
        total += cost(w, best);
        if (is_timed)
            contest_score(c, &kind, calls, w, (uint64_t)(cost(w, best) * noise));
    }
    return total / count / cost(best, best);
}

static const way ways[] = {{.lends = false},
                           {.lends = true},
                           {.lends = true, .pulls = true},
                           {.fragment_shift = SHORTEST_SHIFT},
                           {.fragment_shift = LONGEST_SHIFT}};

static contest *fresh(way first)
{
    memset(&board, 0, sizeof board);
    return contest_for(&board, &kind, first);
}

static void leaves_each_way_that_is_slow(void **state)
{
    for (size_t first = 0; first < LENGTH(ways); first++)
        for (size_t best = 0; best < LENGTH(ways); best++) {
            contest *const c = fresh(ways[first]);
            run(c, ways[best], 30000);
            assert_true(run(c, ways[best], 30000) < 1.01);
        }
}

static void gains_within_a_few_calls(void **state)
{
    contest *const c = fresh(ways[0]);
    run(c, ways[1], 8);
    way w;
    contest_advise(c, ++calls, &w);
    assert_true(w.lends);
}

static void follows_a_change(void **state)
{
    contest *const c = fresh(ways[0]);
    for (size_t best = 0; best < LENGTH(ways); best++) {
        run(c, ways[best], 30000);
        assert_true(run(c, ways[best], 30000) < 1.01);
    }
}

static void tries_only_what_is_allowed(void **state)
{
    const contest_kind fixed = {ALLREDUCE, .ranks = 2, .bytes = 64 * KiB, .data = GAPPED_DATA};
    contest *const c = contest_for(memset(&board, 0, sizeof board), &fixed, ways[0]);
    for (way w; calls++ % 1000;) {
        if (contest_advise(c, calls, &w))
            contest_score(c, &fixed, calls, w, 1000000 / (1 + calls % 1000));
        assert_true(ways_equal(w, ways[0]));
    }
}

/* The first calls are slow whatever their way, and a single copy seems a tenth quicker. */
static void keeps_two_copies_of_cached_blocks(void **state)
{
    contest_kind cached = kind;
    cached.bytes = 64 * KiB;
    contest *const c = contest_for(memset(&board, 0, sizeof board), &cached, ways[0]);
    int lent = 0;
    for (int call = 0; call < 200; call++) {
        way w;
        if (contest_advise(c, ++calls, &w))
            contest_score(c, &cached, calls, w, call < 8 ? 30000 : w.lends ? 9000 : 10000);
        lent += w.lends;
    }
    assert_in_range(lent, 1, 15);
}

static void tells_what_won(void **state)
{
    contest *const c = fresh(ways[0]);
    contest_result r[CONTESTS];
    assert_int_equal(scoreboard_results(&board, r), 0);
    run(c, ways[2], 30000);
    assert_int_equal(scoreboard_results(&board, r), 1);
    assert_string_equal(r->way, "single copy by the receiver");
    assert_int_equal(r->bytes, MiB);
}

/* Counts the pieces that go the slow way, which takes twice as long. One time in 20 is far too
 * long. */
static int run_race(race *r, bool rival_is_slow, int pieces)
{
    static unsigned short seed[3] = {4, 5, 6};
    int slow = 0;
    for (int i = 0; i < pieces; i++) {
        const heat h = race_next(r);
        const double noise = erand48(seed) < 0.05 ? 10 : 0.9 + 0.2 * erand48(seed);
        const size_t bytes = 16 * KiB + nrand48(seed) % (48 * KiB);
        slow += h.by_rival == rival_is_slow;
        if (h.is_timed)
            race_score(r, h, (uint64_t)(bytes * noise * (1 + (h.by_rival == rival_is_slow))),
                       bytes);
    }
    return slow;
}

static void race_is_won_within_one_long_call(void **state)
{
    for (int rival_is_slow = 0; rival_is_slow < 2; rival_is_slow++) {
        int slow = 0;
        for (int call = 0; call < 100; call++)
            slow += run_race(&(race){0}, rival_is_slow, 64);
        assert_in_range(slow, 100, 600);
    }
}

static void race_follows_a_change_at_little_cost(void **state)
{
    race r = {0};
    for (int turn = 0; turn < 10; turn++) {
        run_race(&r, turn % 2, 1000);
        assert_int_equal(rival_leads(&r), turn % 2 == 0);
        assert_in_range(run_race(&r, turn % 2, 100000), 1, 600);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(leaves_each_way_that_is_slow),
                                       cmocka_unit_test(gains_within_a_few_calls),
                                       cmocka_unit_test(follows_a_change),
                                       cmocka_unit_test(tries_only_what_is_allowed),
                                       cmocka_unit_test(keeps_two_copies_of_cached_blocks),
                                       cmocka_unit_test(tells_what_won),
                                       cmocka_unit_test(race_is_won_within_one_long_call),
                                       cmocka_unit_test(race_follows_a_change_at_little_cost)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
