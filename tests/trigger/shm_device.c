/* The shm device, and what is peculiar to it. */
#include "exec/offload/devices/shm/counter.h"
#include "exec/offload/devices/shm/shm.h"
#include "suite.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const test_device staging = {.functions = &shm_device};

static void a_count_outgrows_its_word(void **state)
{
    pool_ticket ticket;
    executor e = {.pool = pool_create(1, MiB, &ticket)};
    const pool_ref waiter = pool_allocate(e.pool, sizeof(trigger), WITHIN_SHARE);
    const uint64_t count = ((uint64_t)3 << 25) - 1;
    shared_counter c = count << 39;
    counter_await(&e, &c, waiter, count + 2);
    counter_add(&e, &c, false);
    assert_int_equal(e.due, 0);
    counter_add(&e, &c, true);
    assert_int_equal(e.due, waiter);
    assert_int_equal(counter_read(&c, count).events, count + 2);
    assert_int_equal(counter_read(&c, count).failures, 1);
    pool_close(e.pool);
}

static void large_collectives(member *m)
{
    for (collective which = BCAST; which <= GATHER; which++) {
        const trial t = {.collective = which, .ranks = m->ranks, .bytes = 2 * MiB + 24};
        const method how = method_named(which, which == ALLREDUCE ? "tree" : "binomial");
        exercise e = exercise_start(m, m->queue, t, how);
        exercise_finish(m, &e);
    }
}

static void moves_large_buffers_in_many_pieces(void **state)
{
    job_run(&staging, 4, large_collectives);
}

static void expect_obstacle(const member *m, trial t, const char *text, bool expected)
{
    const method how = method_named(t.collective, text);
    const reducer users = {.operation = OPERATIONS, .unit = 8};
    const call c = {trial_problem(&t, 0), .reducer = t.reduction == CHAIN_OF_MAPS ? &users : NULL};
    if (!offload_obstacle(m->device, &c, &how) == expected)
        job_fail(m, "%s of %zu bytes: wrong answer", text, t.bytes);
}

static void obstacles(member *m)
{
    expect_obstacle(m, (trial){GATHER, 4, .bytes = 16 * MiB}, "linear", false);
    expect_obstacle(m, (trial){GATHER, 4, .bytes = 16 * MiB + 1}, "linear", true);
    expect_obstacle(m, (trial){GATHER, 4, .bytes = 8}, "linear_sync", true);
    expect_obstacle(m, (trial){BCAST, 4, .bytes = MiB}, "binomial:segment=512", true);
    expect_obstacle(m, (trial){BCAST, 4, .bytes = 8 * MiB}, "binomial:fragment=1", true);
    expect_obstacle(m, (trial){REDUCE, 4, .bytes = 8, .reduction = CHAIN_OF_MAPS}, "linear", true);
}

static void declines_what_it_cannot_do(void **state)
{
    job_run(&staging, 1, obstacles);
}

/* Afterwards nearly all that they may take of the share must be free in one piece. */
static void many_queues(member *m)
{
    enum { QUEUES = 1500 };
    offload_queue *queues[QUEUES];
    for (int i = 0; i < QUEUES; i++)
        queues[i] = job_queue(m);
    const pool_ref room = pool_allocate(m->pool, MiB / 2, MAY_GROW);
    if (pool_ref_in_share(m->pool, pool_address(m->pool, room)) != room)
        job_fail(m, "idle queues take too much of the pool");
    pool_free(m->pool, room, MiB / 2);
    for (int i = 0; i < QUEUES; i++) {
        if (i % 100 == 0) {
            const trial t = {.collective = ALLREDUCE, .ranks = m->ranks, .bytes = 40 * KiB};
            exercise e = exercise_start(m, queues[i], t, method_named(ALLREDUCE, "tree"));
            exercise_finish(m, &e);
        }
        offload_queue_leave(queues[i]);
    }
    for (int sweep = 0; sweep < 4; sweep++)
        offload_queue_leave(job_queue(m));
    const pool_ref all = pool_allocate(m->pool, MiB - KiB, MAY_GROW);
    if (pool_ref_in_share(m->pool, pool_address(m->pool, all)) != all)
        job_fail(m, "queues have left something in the pool");
}

static void idle_queues_are_small_and_leave_nothing(void **state)
{
    job_run(&(test_device){&shm_device, .share = 2 * MiB}, 4, many_queues);
}

/* Any argument asks for shorter runs, which suit an emulator. */
int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_count_outgrows_its_word),
        cmocka_unit_test(moves_large_buffers_in_many_pieces),
        cmocka_unit_test(declines_what_it_cannot_do),
        cmocka_unit_test(idle_queues_are_small_and_leave_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) +
           run_device_suite("staging", staging, argc > 1);
}
