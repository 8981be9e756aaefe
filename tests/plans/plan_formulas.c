/* Holds each algorithm's formula to the clock, which runs its real plans. */
#include "check.h"

#include "algorithms/cost.h"
#include "select/predict.h"
#include "verify/clock.h"

#include <stdlib.h>

static const struct {
    int ranks, nodes;
    bool round_robin;
} shapes[] = {{5, 1, false}, {2, 2, false}, {13, 13, false}, {16, 16, false},
              {8, 4, false}, {20, 3, true}, {18, 3, false},  {16, 4, true}};
static const size_t sizes[] = {8, 2 * KiB, 32 * KiB, 256 * KiB};

typedef struct {
    int checked, off;
    error_text first_off;
} tally;

static void compare(tally *t, const scenario *s, const problem *x, const method *how,
                    const link_model *link)
{
    timeline clocked;
    error_text why;
    if (!clock_run(s, how, link, &clocked, &why))
        fail_msg("%s", why.text);
    const int handicap = clocked.of[0].scratch_bytes > MUCH_SCRATCH ? 2 : 1;
    const double ratio = in_seconds(predict(x, how, link)) / handicap / clocked.end;
    timeline_free(&clocked);
    t->checked++;
    if ((ratio >= 0.5 && ratio <= 2) || t->off++)
        return;
    set_error(&t->first_off, "%s %s is predicted at %.2f times the clock, on %s with ",
              collective_name(s->collective), method_format(how).text, ratio,
              link_format(link).text);
    scenario_describe(s, &t->first_off);
}

/* With its default parameters, and with those that the model finds best. */
static void compare_methods(tally *t, const algorithm *a, const scenario *s, const link_model *link)
{
    role first;
    assert_true(scenario_role(s, 0, &first));
    const method preset = method_of(a);
    compare(t, s, &first.problem, &preset, link);
    candidate ranked[MOST_CANDIDATES];
    const size_t count = rank_candidates(&first.problem, link, ranked);
    for (const candidate *c = ranked; c < ranked + count; c++)
        if (c->method.algorithm == a && !methods_equal(&c->method, &preset))
            compare(t, s, &first.problem, &c->method, link);
    free(first.starts);
}

static bool has_one_size(collective which)
{
    return which == BARRIER || which == GATHERV || which == SCATTERV || which == ALLTOALLV ||
           which == ALLTOALLW;
}

static tally compare_on_grid(const algorithm *a, size_t shape_count)
{
    tally t = {0};
    const size_t size_count = has_one_size(a->collective) ? 1 : LENGTH(sizes);
    for (size_t i = 0; i < shape_count * size_count * 2; i++) {
        const size_t shape = i / 2 / size_count, size = i / 2 % size_count;
        const int ranks = shapes[shape].ranks, nodes = shapes[shape].nodes;
        placement *const where = nodes > 1 && !a->between_groups
                                     ? placement_deal(ranks, nodes, shapes[shape].round_robin)
                                     : NULL;
        const scenario s = {a->collective,
                            ranks,
                            .remote_ranks = a->between_groups ? nodes : 0,
                            .bytes = size_count > 1 ? sizes[size] : KiB,
                            .unit = collective_reduces(a->collective) ? 8 : 1,
                            .commutes = true,
                            .in_place = !strcmp(a->name, "in_place"),
                            .placement = where,
                            .shares_memory = where && (i + shape + size) % 3,
                            .even = true};
        if (scenario_suits(&s, a) && (where || i % 2))
            compare_methods(&t, a, &s, &(link_model){.kind = i % 2 ? LINK_FABRIC : LINK_TCP});
        free(where);
    }
    return t;
}

TEST(every_prediction_is_within_twice_the_clock)
{
    int checked = 0, off = 0;
    FOR_EACH_PLANNER (a) {
        const tally t = compare_on_grid(a, LENGTH(shapes));
        assert_true(t.checked > 0);
        if (t.off)
            print_error("%s, and %d more\n", t.first_off.text, t.off - 1);
        checked += t.checked;
        off += t.off;
    }
    print_message("%d predictions\n", checked);
    assert_int_equal(off, 0);
}

static const algorithm *sound;

static estimate too_slow(const setting *s)
{
    return repeated(100, sound->cost(s));
}

static estimate too_fast(const setting *s)
{
    return (estimate){.work = total(sound->cost(s)) / 100};
}

TEST(a_formula_that_is_off_a_hundredfold_is_caught)
{
    formula *const faults[] = {too_slow, too_fast};
    FOR_EACH_PLANNER (a)
        for (size_t i = 0; i < LENGTH(faults); i++) {
            algorithm faulty = *(sound = a);
            faulty.cost = faults[i];
            const tally t = compare_on_grid(&faulty, 2);
            assert_true(t.checked > 0);
            assert_int_equal(t.off, t.checked);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_prediction_is_within_twice_the_clock),
        cmocka_unit_test(a_formula_that_is_off_a_hundredfold_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
