#include "suite.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

static test_device subject;
static bool is_quick;

static const algorithm *random_algorithm(uint64_t *seed)
{
    for (;;) {
        const algorithm *const a = catalogue[draw(seed) % ALGORITHMS];
        if (a->on_device)
            return a;
    }
}

static exercise start_random(const member *m, offload_queue *q, size_t most_bytes, uint64_t *seed)
{
    const algorithm *const a = random_algorithm(seed);
    const trial t = random_trial(a->collective, m->ranks, most_bytes, seed);
    const method how = draw(seed) % 2 ? method_of(a) : random_method(a, t.bytes, seed);
    return exercise_start(m, q, t, how);
}

void each_algorithm_and_root(member *m)
{
    FOR_EACH_ALGORITHM (a) {
        const int roots = !a->on_device ? 0 : collective_has_root(a->collective) ? m->ranks : 3;
        exercise all[MOST_RANKS];
        for (int root = 0; root < roots; root++) {
            trial t = random_trial(a->collective, m->ranks, 100, &m->seed);
            t.root = collective_has_root(a->collective) ? root : 0;
            all[root] = exercise_start(m, m->queue, t, random_method(a, t.bytes, &m->seed));
        }
        for (int root = 0; root < roots; root++)
            exercise_finish(m, &all[root]);
    }
}

static void is_right_at_any_size_and_root(void **state)
{
    for (int ranks = 1; ranks <= (is_quick ? 4 : MOST_RANKS); ranks++)
        job_run(&subject, ranks, each_algorithm_and_root);
}

static void tiny_fragments(member *m)
{
    const char *const methods[] = {"linear:fragment=1", "binomial:fragment=3",
                                   "linear:fragment=17"};
    for (collective which = BCAST; which <= SCATTER; which++) {
        for (size_t i = 0; which != ALLREDUCE && which != GATHERV && i < LENGTH(methods); i++) {
            const trial t = {.collective = which, .ranks = m->ranks, .root = 1, .bytes = 104};
            exercise e = exercise_start(m, m->queue, t, method_named(which, methods[i]));
            exercise_finish(m, &e);
        }
    }
}

static void takes_fragments_of_a_few_bytes(void **state)
{
    job_run(&subject, 5, tiny_fragments);
}

static void start_all_then_wait(member *m, int count)
{
    exercise *const all = malloc(count * sizeof *all);
    for (int i = 0; i < count; i++)
        all[i] = start_random(m, m->queue, 64, &m->seed);
    for (int i = 0; i < count; i++)
        exercise_finish(m, &all[m->rank % 2 ? i : count - 1 - i]);
    free(all);
}

static void thousands(member *m)
{
    start_all_then_wait(m, is_quick ? 200 : 2000);
}

static void scores(member *m)
{
    start_all_then_wait(m, is_quick ? 30 : 100);
}

static void has_many_in_flight_on_any_budget(void **state)
{
    test_device s = subject;
    s.triggers = 8;
    job_run(&s, 4, thousands);
    for (s.triggers = 1; s.triggers <= 3; s.triggers++)
        job_run(&s, 6, scores);
}

/* Each rank fills its budget on a different queue first. */
static void crossed(member *m)
{
    enum { QUEUES = 3, EACH = 20 };
    offload_queue *queues[QUEUES];
    exercise all[QUEUES][EACH];
    for (int k = 0; k < QUEUES; k++)
        queues[k] = job_queue(m);
    for (int k = 0; k < QUEUES; k++) {
        const int which = (k + m->rank) % QUEUES;
        uint64_t seed = which;
        for (int i = 0; i < EACH; i++)
            all[which][i] = start_random(m, queues[which], 200, &seed);
    }
    for (int k = 0; k < QUEUES; k++) {
        for (int i = 0; i < EACH; i++)
            exercise_finish(m, &all[k][i]);
        offload_queue_leave(queues[k]);
    }
}

static void allows_communicators_in_crossed_orders(void **state)
{
    test_device s = subject;
    for (s.triggers = 1; s.triggers <= 64; s.triggers *= 4)
        job_run(&s, 4, crossed);
}

/* The sleeper makes no call from its start until all others have ended. */
static void each_asleep(member *m)
{
    const device_limits *const limits = &m->device->limits;
    const size_t large = limits->largest_atomic < KiB ? 4 * KiB : 70 * KiB; /* within the budget */
    FOR_EACH_ALGORITHM (a) {
        for (int i = 0; a->on_device && i < (is_quick ? 1 : 2) * m->ranks; i++) {
            const bool sleeps = i % m->ranks == m->rank;
            const size_t bytes = i % 2 == i / m->ranks ? 8 : large;
            const trial t = {.collective = a->collective, .ranks = m->ranks, .bytes = bytes};
            exercise e;
            if (sleeps)
                e = exercise_start(m, m->queue, t, method_of(a));
            job_barrier(m);
            if (!sleeps) {
                e = exercise_start(m, m->queue, t, method_of(a));
                exercise_wait(m, &e);
            }
            job_barrier(m);
            exercise_finish(m, &e);
        }
    }
}

static void ends_while_a_rank_is_asleep(void **state)
{
    job_run(&subject, 4, each_asleep);
}

static void dawdle(uint64_t *seed)
{
    if (draw(seed) % 4 == 0)
        usleep(draw(seed) % 300);
}

static void sums_of_doubles(member *m)
{
    uint64_t own_seed = m->rank;
    for (collective which = REDUCE; which <= ALLREDUCE; which++) {
        for (size_t bytes = 400; bytes <= 40000; bytes *= 100) {
            const method how = method_named(which, which == REDUCE ? "kary:radix=4" : "tree");
            const trial t = {which, m->ranks, .bytes = bytes, .reduction = SUM_OF_DOUBLES};
            uint64_t first = 0;
            for (int i = 0; i < (is_quick ? 4 : 20); i++) {
                dawdle(&own_seed);
                exercise e = exercise_start(m, m->queue, t, how);
                const uint64_t digest = exercise_finish(m, &e);
                if (i && digest != first)
                    job_fail(m, "the bits of a sum have changed");
                first = digest;
            }
        }
    }
}

static void gives_the_same_bits_on_every_run(void **state)
{
    job_run(&subject, 7, sums_of_doubles);
}

static void restarts(member *m)
{
    for (int i = 0; i < 20; i++) {
        exercise e = start_random(m, m->queue, 500, &m->seed);
        for (int again = 0; again < 3; again++) {
            exercise_wait(m, &e);
            part_reset(e.part);
            offload_start(e.offload);
        }
        exercise_finish(m, &e);
    }
}

static void starts_an_offload_again(void **state)
{
    job_run(&subject, 3, restarts);
}

/* Queues come and go, so a rank leaves one while its peers still work on it. */
static void soak(member *m)
{
    uint64_t own_seed = m->rank;
    for (int round = 0; round < (is_quick ? 10 : 40); round++) {
        offload_queue *const q = job_queue(m);
        exercise all[8];
        const size_t count = 1 + draw(&m->seed) % LENGTH(all);
        for (size_t i = 0; i < count; i++) {
            dawdle(&own_seed);
            all[i] = start_random(m, q, draw(&m->seed) % 3 ? 300 : 100 * KiB, &m->seed);
        }
        for (size_t i = 0; i < count; i++) {
            dawdle(&own_seed);
            exercise_finish(m, &all[(i + m->rank) % count]);
        }
        offload_queue_leave(q);
    }
}

static void survives_random_delays(void **state)
{
    job_run(&subject, 2, soak);
    job_run(&subject, 5, soak);
}

static void works_within_a_network_cards_limits(void **state)
{
    test_device s = subject;
    s.like_a_card = true;
    job_run(&s, is_quick ? 3 : 7, each_algorithm_and_root);
    s.triggers = 16;
    job_run(&s, 3, soak);
}

static _Thread_local const device_functions *sound;
static _Thread_local int calls_left;

static bool has_calls_left(void)
{
    return (calls_left -= calls_left > 0) != 0;
}

static status allocate_or_not(device_group *g, size_t bytes, region *r)
{
    return has_calls_left() ? sound->allocate(g, bytes, r) : STATUS_NO_MEMORY;
}

static status make_counter_or_not(device_group *g, counter **c)
{
    return has_calls_left() ? sound->make_counter(g, c) : STATUS_NO_MEMORY;
}

static status post_or_not(device_group *g, const device_operation *op)
{
    return has_calls_left() ? sound->post(g, op) : STATUS_NO_MEMORY;
}

/* The root's result needs every rank, and every rank needs that result. The others start before the
 * rank that fails, or after it. */
static void each_call_fails(member *m)
{
    device_functions failing = *(sound = m->device->functions);
    failing.allocate = allocate_or_not;
    failing.make_counter = make_counter_or_not;
    failing.post = post_or_not;
    m->device->functions = &failing;
    m->has_failed_queues = true;
    for (int fails = 1; fails <= 6; fails++) {
        offload_queue *const q = job_queue(m);
        const bool is_short = m->rank == 0, is_early = is_short == fails % 2;
        const trial t = {.collective = ALLREDUCE, .ranks = m->ranks, .bytes = 8, .gaps = 3};
        calls_left = is_short ? fails : -1;
        if (!is_early)
            job_barrier(m);
        exercise e = exercise_start(m, q, t, method_named(ALLREDUCE, "tree"));
        if (is_early)
            job_barrier(m);
        if (is_short && exercise_wait(m, &e) != offload_start(e.offload))
            job_fail(m, "a failed queue has taken more work");
        exercise_expect_failure(m, &e, is_short ? STATUS_NO_MEMORY : STATUS_TRANSPORT_FAILED);
        offload_queue_leave(q);
    }
    m->device->functions = sound;
    exercise e = start_random(m, m->queue, 100, &m->seed); /* other queues go on */
    exercise_finish(m, &e);
}

static void tells_all_ranks_of_a_lack_of_memory(void **state)
{
    job_run(&subject, 3, each_call_fails);
}

int run_device_suite(const char *name, test_device device, bool quick)
{
    subject = device;
    is_quick = quick;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_right_at_any_size_and_root),
        cmocka_unit_test(takes_fragments_of_a_few_bytes),
        cmocka_unit_test(has_many_in_flight_on_any_budget),
        cmocka_unit_test(allows_communicators_in_crossed_orders),
        cmocka_unit_test(ends_while_a_rank_is_asleep),
        cmocka_unit_test(gives_the_same_bits_on_every_run),
        cmocka_unit_test(starts_an_offload_again),
        cmocka_unit_test(survives_random_delays),
        cmocka_unit_test(works_within_a_network_cards_limits),
        cmocka_unit_test(tells_all_ranks_of_a_lack_of_memory),
    };
    return cmocka_run_group_tests_name(name, tests, NULL, NULL);
}
