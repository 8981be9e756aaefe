/* Ranks choose alike whatever their floating-point state, and at any scale. */
#include "check.h"

#include "select/predict.h"

#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t seed = 1;

static uint64_t roll(uint64_t sides)
{
    seed = seed * UINT64_C(6364136223846793005) + 1442695040888963407;
    return (seed >> 33) % sides;
}

static link_model link_of(const char *text)
{
    link_model link;
    error_text why;
    assert_true(link_parse(text, &link, &why));
    assert_true(link_parse(link_format(&link).text, &link, &why));
    return link;
}

static void draw_link(char *text, size_t room)
{
    const char *const kind = roll(2) ? "tcp" : "fabric";
    if (roll(2)) {
        snprintf(text, room, "%s", kind);
        return;
    }
    const int latency = (int)roll(5000) + 1, bandwidth = (int)roll(4000) + 1;
    snprintf(text, room, "%s:latency=%d.%02dus,bandwidth=%d.%dGbit", kind, latency / 100,
             latency % 100, bandwidth / 10, bandwidth % 10);
}

TEST(no_rounding_mode_changes_a_choice_and_no_flag_is_raised)
{
    const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    for (int trial = 0; trial < 3000; trial++) {
        problem x = {(collective)roll(GLOBAL_COLLECTIVES), .unit = 1};
        x.ranks = 2 + (int)roll(2U << roll(10));
        x.bytes = roll(2U << roll(28));
        x.commutes = !collective_reduces(x.collective) || roll(4);
        x.shares_memory = roll(2);
        const int nodes = 1 + (int)roll((uint64_t)x.ranks);
        placement *const where = nodes > 1 ? placement_deal(x.ranks, nodes, !roll(4)) : NULL;
        x.placement = where;
        char text[80];
        draw_link(text, sizeof text);
        candidate ranked[LENGTH(modes)][MOST_CANDIDATES];
        for (size_t m = 0; m < LENGTH(modes); m++) {
            assert_int_equal(fesetround(modes[m]) | feclearexcept(FE_ALL_EXCEPT), 0);
            const link_model link = link_of(text);
            const size_t count = rank_candidates(&x, &link, ranked[m]);
            assert_int_equal(fetestexcept(FE_ALL_EXCEPT) | fesetround(FE_TONEAREST), 0);
            for (size_t i = 0; i < count; i++) {
                assert_true(methods_equal(&ranked[m][i].method, &ranked[0][i].method));
                assert_true(ranked[m][i].time == ranked[0][i].time);
            }
        }
        free(where);
    }
}

/* A product that wrapped around would fall, or leave no room above it. Short messages may take
 * another way. */
static void assert_grows(problem x, const method *how, const link_model *link)
{
    duration before = 0;
    for (int bits = 0; bits < 64; bits += 3) {
        x.bytes = (size_t)1 << bits;
        const duration time = predict(&x, how, link);
        if ((time < before / 2 && x.bytes / 512 > (size_t)x.ranks) || time > FOREVER / 4)
            fail_msg("%s %s overflows at %d ranks and 2^%d bytes, on %s",
                     collective_name(x.collective), method_format(how).text, x.ranks, bits,
                     link_format(link).text);
        before = time;
    }
}

TEST(no_prediction_overflows)
{
    const char *const links[] = {
        "tcp", "tcp:latency=100000s,overhead=100000s,bandwidth=1bit,eager=1",
        "tcp:latency=1ns,overhead=1ns,bandwidth=1bit,eager=1T",
        "fabric:latency=100000s,overhead=1ns,bandwidth=100000Gbit,eager=1",
        "fabric:latency=1ns,overhead=1ns,bandwidth=100000Gbit,eager=16777215T"};
    const int shapes[][2] = {{3, 2},          {1000000, 1},       {1000000, 2},
                             {1000000, 8000}, {1000000, 1000000}, {INT32_MAX, 2}};
    for (size_t i = 0; i < LENGTH(links) * LENGTH(shapes) * 4; i++) {
        const link_model link = link_of(links[i / 4 % LENGTH(links)]);
        const int ranks = shapes[i / 4 / LENGTH(links)][0],
                  nodes = shapes[i / 4 / LENGTH(links)][1];
        /* Of the ranks' places, the model reads only whether the first node's are evenly spaced. */
        const placement where = {nodes, (ranks - 1) / nodes + 1,
                                 .in_order = i & 1 || ranks == nodes, .members = (int[]){0, nodes},
                                 .first = (int[]){0, 2}};
        FOR_EACH_PLANNER (a) {
            const problem x = {a->collective,
                               ranks,
                               .remote_ranks = a->between_groups ? 1000 : 0,
                               .unit = 1,
                               .commutes = true,
                               .in_place = !strcmp(a->name, "in_place"),
                               .placement = nodes > 1 && !a->between_groups ? &where : NULL};
            method how = method_of(a);
            for (parameter p = 0; p < PARAMETERS && i & 2; p++) /* the most work */
                if (algorithm_takes(a, p))
                    how.value[p] = parameter_ranges[p].is_bytes ? 1 : parameter_ranges[p].most;
            if (algorithm_applies(a, &x))
                assert_grows(x, &how, &link);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_rounding_mode_changes_a_choice_and_no_flag_is_raised),
        cmocka_unit_test(no_prediction_overflows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
