/* Trials between nodes, on timings that are made up. */
#include "select/defaults.h"
#include "select/trials.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { RANKS = 8 };

static const link_model told = {.kind = LINK_TCP};

typedef struct {
    trials ranks[RANKS];
    problem problem;
    method slow; /* takes twice as long as any other */
    bool only_model_is_quick;
    double skew; /* the most that a rank waits for late ones, in calls */
    unsigned short seed[3];
    int ballots;
    bool errs; /* now and then the first rank names another size */
    method latest;
} job;

static job *new_job(collective which, size_t bytes)
{
    job *const j = calloc(1, sizeof *j);
    j->problem = (problem){which,
                           RANKS,
                           .bytes = bytes,
                           .unit = 1,
                           .commutes = true,
                           .placement = placement_deal(RANKS, 4, false)};
    return j;
}

static void free_job(job *j)
{
    free((void *)j->problem.placement);
    free(j);
}

static void note_call(job *j, collective which, size_t bytes, size_t first_bytes)
{
    int due = 0;
    for (int rank = 0; rank < RANKS; rank++)
        due += trials_note_call(&j->ranks[rank], which, bytes,
                                trial_kind_of(which, rank ? bytes : first_bytes));
    if (!due)
        return;
    assert_int_equal(due, RANKS);
    trial_ballot greatest = {0};
    for (int rank = 0; rank < RANKS; rank++) {
        const trial_ballot one = trials_cast(&j->ranks[rank]);
        for (size_t i = 0; i < sizeof one / sizeof(int64_t); i++)
            if (((const int64_t *)&one)[i] > ((int64_t *)&greatest)[i])
                ((int64_t *)&greatest)[i] = ((const int64_t *)&one)[i];
    }
    for (int rank = 0; rank < RANKS; rank++)
        trials_count(&j->ranks[rank], &greatest);
    j->ballots++;
}

/* Each call is followed by a short sum. Gives the mean cost, in units of the best. */
static double run(job *j, int calls)
{
    const method model = default_method(&j->problem, &told);
    double total = 0;
    for (int call = 0; call < calls; call++) {
        double cost = 0;
        for (int rank = 0; rank < RANKS; rank++) {
            method how = model;
            const bool is_timed = trials_choose(&j->ranks[rank], &j->problem, &told, &how);
            assert_true(!rank || methods_equal(&how, &j->latest));
            j->latest = how;
            cost = (j->only_model_is_quick ? !methods_equal(&how, &model)
                                           : methods_equal(&how, &j->slow))
                       ? 2
                       : 1;
            if (is_timed)
                trials_note_time(&j->ranks[rank],
                                 (uint64_t)(1e6 * (cost + j->skew * erand48(j->seed))));
        }
        total += cost;
        note_call(j, j->problem.collective, j->problem.bytes, j->problem.bytes);
        note_call(j, ALLREDUCE, 8, 8);
        if (j->errs && call % 3 == 0)
            note_call(j, j->problem.collective, j->problem.bytes, 2 * j->problem.bytes);
    }
    return total / calls;
}

static const struct {
    collective which;
    size_t bytes;
} cells[] = {{BARRIER, 0},    {BCAST, MiB},     {SCATTER, MiB},     {GATHER, 256 * KiB},
             {ALLGATHER, 64}, {ALLGATHER, MiB}, {ALLTOALL, 4 * KiB}};

static void leaves_each_slow_method(void **state)
{
    (void)state;
    for (size_t i = 0; i < LENGTH(cells); i++) {
        job *const j = new_job(cells[i].which, cells[i].bytes);
        j->skew = 0.3;
        j->latest = default_method(&j->problem, &told);
        for (int change = 0; change < 2; change++) {
            j->slow = j->latest;
            run(j, change ? 20000 : 2000);
            assert_true(run(j, 5000) < 1.01);
        }
        free_job(j);
    }
}

static void trying_costs_under_a_percent(void **state)
{
    (void)state;
    for (size_t i = 0; i < LENGTH(cells); i++) {
        job *const j = new_job(cells[i].which, cells[i].bytes);
        j->only_model_is_quick = true;
        const double cost = run(j, 20000);
        assert_true(cost > 1 && cost < 1.01);
        assert_in_range(j->ballots, 1, 2 * 20000 / 100);
        free_job(j);
    }
}

static void late_ranks_crown_no_slower_method(void **state)
{
    (void)state;
    job *const j = new_job(ALLGATHER, MiB);
    j->only_model_is_quick = true;
    j->skew = 50;
    assert_true(run(j, 50000) < 1.03);
    free_job(j);
}

static void a_wrong_size_upsets_no_later_call(void **state)
{
    (void)state;
    job *const j = new_job(ALLGATHER, 64);
    j->errs = true;
    j->slow = default_method(&j->problem, &told);
    run(j, 5000);
    assert_true(run(j, 1000) < 1.05);
    free_job(j);
}

/* A sum's order must not depend on timings, and a short broadcast may be the root's alone. */
static void only_moves_take_part(void **state)
{
    (void)state;
    for (collective which = 0; which < COLLECTIVES; which++)
        if (collective_reduces(which) || traits_of(which)->uneven || is_neighborhood(which))
            assert_int_equal(trial_kind_of(which, MiB), 0);
    assert_int_equal(trial_kind_of(BCAST, 64 * KiB), 0);
    for (size_t bytes = 1; bytes < MOST_BYTES; bytes += bytes / 2 + 1)
        assert_true(trial_kind_of(ALLGATHER, bytes) < trial_kind_of(ALLGATHER, 2 * bytes));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(leaves_each_slow_method),
                                       cmocka_unit_test(trying_costs_under_a_percent),
                                       cmocka_unit_test(late_ranks_crown_no_slower_method),
                                       cmocka_unit_test(a_wrong_size_upsets_no_later_call),
                                       cmocka_unit_test(only_moves_take_part)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
