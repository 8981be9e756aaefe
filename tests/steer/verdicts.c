/* What `tutti tune` makes of times, which are invented here. */
#include "fixture.h"
#include "select/rules_file.h"
#include "tune/verdict.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static settings s;

/* The host takes `share` of the time of Tutti's own choice, and the rest take twice as long. Each
 * call varies by `noise`, up or down. */
static race *run_race(collective which, size_t bytes, double share, double noise)
{
    race *const r = race_create(which, bytes, &(problem){.ranks = 4}, &(link_model){0});
    while (race_is_open(r)) {
        for (entrant *e = r->entrants; e < r->entrants + r->count; e++) {
            const double time = e == r->entrants                        ? 1
                                : e->preference.kind == PREFERENCE_HOST ? share
                                                                        : 2;
            if (!e->out)
                e->seconds[e->rounds++] =
                    (float)(1e-6 * time * (1 + noise * ((double)roll(2001) / 1000 - 1)));
        }
        r->visits = ++r->rounds / 16;
        race_thin_out(r);
    }
    return r;
}

/* Races at 1k, 8k, 64k and 512k, and loads the rules. Returns the misses of an audit. */
static size_t tune(collective which, const double shares[4], double noise)
{
    static tuning t;
    t = (tuning){.host = "an MPI", .ranks = 4, .nodes = 1};
    for (size_t i = 0; i < 4; i++)
        t.races[which][i] = run_race(which, KiB << 3 * i, shares[i], noise);
    char text[4096];
    FILE *const memory = fmemopen(text, sizeof text, "w");
    write_rules(&t, memory);
    fflush(memory);
    error_text why;
    rulebook_free(&s.book);
    if (!rules_file_read(text_file(text), &s.book, &s.link, &why))
        fail_msg("%s", why.text);
    const size_t misses = print_audit(&t, memory);
    fclose(memory);
    for (size_t i = 0; i < 4; i++)
        free(t.races[which][i]);
    return misses;
}

static void noise_alone_makes_no_rule(void **state)
{
    (void)state;
    for (int trial = 0; trial < 25; trial++) {
        assert_int_equal(tune(BCAST, (double[]){1, 1, 1, 1}, 0.2), 0);
        assert_int_equal(s.book.lists[BCAST].count, 0);
    }
    tune(BCAST, (double[]){0.98, 0.98, 0.98, 0.98}, 0);
    assert_int_equal(s.book.lists[BCAST].count, 0);
}

static void a_gain_makes_one_rule_for_its_sizes(void **state)
{
    (void)state;
    assert_int_equal(tune(BCAST, (double[]){1.2, 0.8, 0.7, 1.2}, 0.1), 2);
    assert_int_equal(s.book.lists[BCAST].count, 1);
    assert_string_equal(conditions_format(s.book.lists[BCAST].rules).text,
                        "form=blocking ranks=4 nodes=1 bytes>=4k bytes<256k");
    EXPECT("host", BCAST, 4, 1, 8 * KiB, BLOCKING);
}

static void a_rule_stays_near_the_sizes_measured(void **state)
{
    (void)state;
    tune(BCAST, (double[]){0.5, 0.5, 0.5, 0.5}, 0.1);
    EXPECT("host", BCAST, 4, 1, 512 * KiB, BLOCKING);
    EXPECT("default", BCAST, 4, 1, 8, BLOCKING);
    EXPECT("default", BCAST, 4, 1, 16 * MiB, BLOCKING);
}

static void with_no_size_to_go_by_a_winner_must_never_lose(void **state)
{
    (void)state;
    assert_int_equal(tune(GATHERV, (double[]){0.5, 0.5, 1, 1}, 0.01), 2);
    EXPECT("host", GATHERV, 4, 1, 8, BLOCKING);
    assert_int_equal(tune(GATHERV, (double[]){0.5, 0.5, 1, 1.3}, 0.01), 0);
    EXPECT("default", GATHERV, 4, 1, 8, BLOCKING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_alone_makes_no_rule),
        cmocka_unit_test(a_gain_makes_one_rule_for_its_sizes),
        cmocka_unit_test(a_rule_stays_near_the_sizes_measured),
        cmocka_unit_test(with_no_size_to_go_by_a_winner_must_never_lose),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
