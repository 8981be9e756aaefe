/* What `tutti verify` does not say of the algorithms: their shapes, their costs, and that they are
 * free of the faults of Open MPI's. */
#include "check.h"

#include "algorithms/catalogue.h"
#include "verify/sweep.h"

#include <stdlib.h>

#define GiB (KiB * MiB)

static method named(collective which, const char *text)
{
    method how;
    error_text why;
    if (!method_parse(which, text, &how, &why))
        fail_msg("%s", why.text);
    return how;
}

static void assert_proved(scenario s, const char *text)
{
    const method how = named(s.collective, text);
    error_text why;
    s.unit = larger(s.unit, 1);
    assert_true(scenario_suits(&s, how.algorithm));
    if (!verify(&s, &how, &why))
        fail_msg("%s", why.text);
}

typedef struct {
    size_t steps, sends, sent, largest_message, scratch, footprint, widest_round;
} cost;

static cost cost_at(scenario s, const method *how, int rank)
{
    role r;
    s.unit = larger(s.unit, 1);
    assert_true(scenario_role(&s, rank, &r));
    plan p = {0};
    cost c = {0};
    for (bool more = true; more; plan_retire(&p, p.end)) {
        more = plan_next_round(&p, &r.problem, how);
        c.widest_round = larger(c.widest_round, p.end - p.first);
        for (size_t i = p.first; i < p.end; i++)
            if (step_sends(plan_step(&p, i)->kind)) {
                c.sends++;
                c.sent += plan_step(&p, i)->from.bytes;
                c.largest_message = larger(c.largest_message, plan_step(&p, i)->from.bytes);
            }
    }
    assert_false(p.failed);
    c.steps = p.end;
    c.scratch = p.scratch_bytes;
    c.footprint = plan_footprint(&p);
    plan_free(&p);
    free(r.starts);
    return c;
}

static cost cost_of(scenario s, const char *text, int rank)
{
    const method how = named(s.collective, text);
    return cost_at(s, &how, rank);
}

TEST(each_sends_what_its_name_promises)
{
    enum { P = 16, N = 1600 };
    static const struct {
        collective collective;
        const char *method;
        int rank;
        size_t sends, bytes;
    } rows[] = {
        {BARRIER, "dissemination", 5, 4, 0},
        {BCAST, "linear", 0, 15, 15 * N},
        {BCAST, "chain:fanout=3", 0, 3, 3 * N},
        {BCAST, "pipeline:segment=500", 3, 4, N},
        {BCAST, "split_binary", 1, 3, 3 * N / 2},
        {BCAST, "split_binary", 0, 3, 3 * N / 2},
        {BCAST, "split_binary:segment=1k", 1, 2, N},
        {BCAST, "binary", 0, 2, 2 * N},
        {BCAST, "binomial", 0, 4, 4 * N},
        {BCAST, "knomial:radix=4", 0, 6, 6 * N},
        {BCAST, "scatter_allgather", 0, 8, 2 * (N - N / P)},
        {BCAST, "scatter_ring", 0, 19, 2 * (N - N / P)},
        {REDUCE, "rabenseifner", 1, 5, N - N / P + N / 2},
        {ALLREDUCE, "recursive_doubling", 3, 4, 4 * N},
        {ALLREDUCE, "ring", 3, 30, 2 * (N - N / P)},
        {ALLREDUCE, "rabenseifner", 3, 8, 2 * (N - N / P)},
        {GATHER, "binomial", 8, 1, 8 * N},
        {GATHER, "linear_sync", 0, 15, 0},
        {ALLGATHER, "bruck", 0, 4, 15 * N},
        {ALLGATHER, "ring", 0, 15, 15 * N},
        {ALLTOALL, "pairwise", 2, 15, 15 * N},
        {ALLTOALL, "bruck", 2, 4, 32 * N},
        {ALLTOALL, "bruck:radix=4", 2, 6, 24 * N},
        {REDUCE_SCATTER_BLOCK, "recursive_halving", 2, 4, 15 * N},
    };
    for (size_t i = 0; i < LENGTH(rows); i++) {
        const scenario s = {.collective = rows[i].collective, P, .bytes = N, .commutes = true};
        const cost c = cost_of(s, rows[i].method, rows[i].rank);
        if (c.sends != rows[i].sends || c.sent != rows[i].bytes)
            fail_msg("%s sends %zu bytes in %zu messages", rows[i].method, c.sent, c.sends);
    }
}

static plan whole_plan(const problem *x, const method *how)
{
    plan p = {0};
    while (plan_next_round(&p, x, how))
        continue;
    return p;
}

TEST(alltoall_keeps_as_many_in_flight_as_asked)
{
    const problem x = {ALLTOALL, 9, .bytes = 8, .unit = 1};
    const struct {
        const char *method;
        size_t at_once;
    } rows[] = {{"linear", 16}, {"pairwise", 2}};
    for (size_t i = 0; i < LENGTH(rows); i++) {
        const method how = named(ALLTOALL, rows[i].method);
        plan p = whole_plan(&x, &how);
        size_t at_once = 0;
        for (size_t n = 0; n < p.end; n++)
            at_once += plan_step(&p, n)->peer != NOBODY && !plan_step(&p, n)->waits;
        assert_int_equal(at_once, rows[i].at_once);
        plan_free(&p);
    }
}

TEST(each_algorithm_is_found_by_its_name)
{
    FOR_EACH_ALGORITHM (a)
        assert_ptr_equal(algorithm_named(a->collective, a->name), a);
}

TEST(pipelines_hold_little_at_any_size)
{
    FOR_EACH_PLANNER (a) {
        if (!algorithm_takes(a, PARAMETER_SEGMENT) || a->between_groups || a->carrier)
            continue;
        method how = method_of(a);
        how.value[PARAMETER_SEGMENT] = 64 * KiB;
        scenario s = {a->collective, 3, .bytes = 5 * GiB, .unit = 1, .commutes = true};
        s.in_place = !scenario_suits(&s, a) || collective_reduces(a->collective);
        const cost c = cost_at(s, &how, 1);
        assert_in_range(c.scratch + c.footprint, 1, MiB);
        assert_in_range(c.largest_message, 0, larger(64 * KiB, how.value[PARAMETER_SLICE]));
    }
}

TEST(rounds_stay_narrow_at_4096_ranks)
{
    placement *const where = placement_deal(4096, 64, true);
    FOR_EACH_PLANNER (a) {
        scenario s = {a->collective, 4096,      a->between_groups ? 4096 : 0,
                      .bytes = 8,    .unit = 8, .commutes = true};
        s.in_place = !scenario_suits(&s, a);
        s.placement = a->by_node ? where : NULL;
        const method how = method_of(a);
        if (scenario_suits(&s, a))
            assert_in_range(cost_at(s, &how, 0).widest_round, 0, 128);
    }
    free(where);
}

/* Checks rank by rank that a plan has transfers in one stretch, and only copies around them. */
static bool suits_a_device(const scenario *s, const method *how, error_text *why)
{
    for (int rank = 0; rank < s->ranks; rank++) {
        role r;
        assert_true(scenario_role(s, rank, &r));
        plan p = whole_plan(&r.problem, how);
        int stretches = 0;
        for (size_t i = 0; i < p.end; i++) {
            assert_int_not_equal(plan_step(&p, i)->kind, STEP_REDUCE);
            stretches += plan_step(&p, i)->peer != NOBODY &&
                         (i == 0 || plan_step(&p, i - 1)->peer == NOBODY);
        }
        assert_in_range(stretches, 0, 1);
        plan_free(&p);
        free(r.starts);
    }
    const bool exchanges =
        how->algorithm == &ALLREDUCE_ring || how->algorithm == &ALLREDUCE_rabenseifner;
    return exchanges || verify_step_by_step(s, how, why);
}

TEST(device_algorithms_keep_their_promise)
{
    size_t cases = 0;
    FOR_EACH_PLANNER (a)
        for (int ranks = 1; a->on_device && ranks <= 24; ranks++) {
            const sweep w = {method_of(a), true, ranks, NOBODY, ANY_SIZE, 24, suits_a_device};
            error_text why;
            if (!sweep_run(&w, &cases, &why))
                fail_msg("%s", why.text);
        }
    assert_true(cases > 5000);
    const method ring = named(ALLGATHER, "ring");
    error_text why;
    assert_false(
        verify_step_by_step(&(scenario){ALLGATHER, 3, .bytes = 8, .unit = 1}, &ring, &why));
}

TEST(segments_and_halves_are_cut_in_bytes)
{
    const scenario s = {BCAST, 6, .root = 4, .bytes = 1001};
    assert_int_equal(cost_of(s, "binomial:segment=7", 4).largest_message, 7);
    assert_int_equal(cost_of(s, "split_binary", 4).largest_message, 501);
    assert_proved(s, "split_binary:segment=7");
    const scenario sums = {REDUCE, 6, .bytes = 1200, .unit = 12};
    assert_int_equal(cost_of(sums, "binary:segment=32", 1).largest_message, 24);
    assert_int_equal(cost_of(sums, "binary:segment=5", 1).largest_message, 12);
}

TEST(offsets_pass_32_bits)
{
    const size_t block = 2 * GiB + 1;
    assert_proved((scenario){ALLTOALL, 7, .bytes = block}, "bruck");
    assert_proved((scenario){ALLTOALL, 11, .bytes = block, .in_place = true}, "bruck:radix=3");
    assert_proved((scenario){GATHER, 7, .root = 5, .bytes = block}, "binomial");
    assert_proved((scenario){GATHER, 2, 5, .root = 1, .bytes = block}, "inter");
}

TEST(an_empty_type_moves_nothing)
{
    FOR_EACH_PLANNER (a) {
        const size_t starts[6] = {0};
        const problem x = {a->collective,
                           4,
                           1,
                           .remote_ranks = a->between_groups ? 5 : 0,
                           .in_starts = starts,
                           .out_starts = starts,
                           .unit = 0};
        method how = method_of(a);
        how.value[PARAMETER_SEGMENT] = 5;
        plan p = whole_plan(&x, &how);
        /* A rank cannot know that the cells of the others are empty too. */
        assert_true(a->collective == BARRIER || a->carrier ? p.end > 0 : p.end == 0);
        plan_free(&p);
    }
}

TEST(no_receive_is_posted_past_the_end)
{
    for (size_t bytes = 63; bytes <= 65; bytes++) {
        const scenario s = {BCAST, 3, .bytes = bytes};
        assert_int_equal(cost_of(s, "pipeline:segment=16", 2).steps, divide_up(bytes, 16));
    }
}

TEST(only_the_first_rank_of_a_group_holds_the_whole_gather)
{
    for (size_t bytes = 64; bytes <= MiB; bytes *= 128) {
        const scenario s = {GATHER, 3, 8, .root = 1, .bytes = bytes};
        assert_int_equal(cost_of(s, "inter", 0).steps + cost_of(s, "inter", 2).steps, 0);
        assert_int_equal(cost_of(s, "inter", 1).scratch, 0);
        assert_int_equal(cost_of(s, "inter", 3).scratch, 8 * bytes);
        for (int rank = 4; rank < 11; rank++)
            assert_in_range(cost_of(s, "inter", rank).scratch, 0, bytes < MiB ? 4 * bytes : 0);
    }
}

/* A device that lets sums land in order of arrival gives other bits on each run. */
TEST(children_are_combined_one_after_another)
{
    const problem x = {REDUCE, 5, .bytes = 8, .unit = 8, .commutes = true};
    const method how = named(REDUCE, "kary:radix=4");
    plan p = whole_plan(&x, &how);
    assert_int_equal(p.end, 4);
    for (size_t i = 1; i < p.end; i++)
        assert_int_equal(plan_wait(&p, plan_step(&p, i), 0), i - 1);
    plan_free(&p);
}

TEST(the_receive_side_means_nothing_away_from_the_root)
{
    const size_t nonsense[1] = {SIZE_MAX};
    const problem x = {GATHERV,        1 << 20,         2, .out_starts = nonsense,
                       .own_bytes = 8, .in_place = true};
    const method how = named(GATHERV, "linear");
    plan p = whole_plan(&x, &how);
    assert_int_equal(p.end, 1);
    assert_true(spans_equal(plan_step(&p, 0)->from, (span){AREA_IN, 0, 8}));
    plan_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_sends_what_its_name_promises),
        cmocka_unit_test(alltoall_keeps_as_many_in_flight_as_asked),
        cmocka_unit_test(each_algorithm_is_found_by_its_name),
        cmocka_unit_test(pipelines_hold_little_at_any_size),
        cmocka_unit_test(rounds_stay_narrow_at_4096_ranks),
        cmocka_unit_test(device_algorithms_keep_their_promise),
        cmocka_unit_test(segments_and_halves_are_cut_in_bytes),
        cmocka_unit_test(offsets_pass_32_bits),
        cmocka_unit_test(an_empty_type_moves_nothing),
        cmocka_unit_test(no_receive_is_posted_past_the_end),
        cmocka_unit_test(only_the_first_rank_of_a_group_holds_the_whole_gather),
        cmocka_unit_test(children_are_combined_one_after_another),
        cmocka_unit_test(the_receive_side_means_nothing_away_from_the_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
