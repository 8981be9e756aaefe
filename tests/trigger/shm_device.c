/* The shm device in both its copy modes, and what is peculiar to it. */
#include "../faults/forbid.h"
#include "pool/remote.h"
#include "suite.h"
#include "trigger/devices/shm/counter.h"
#include "trigger/devices/shm/shm.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

static const test_device staging = {.functions = &shm_device},
                     single_copy = {.functions = &shm_device, .single_copy = true};

static bool has_single_copy(void)
{
    char from = 1, to = 0;
    return remote_read(getpid(), (uintptr_t)&from, &to, 1);
}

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
        exercise e = exercise_start(m, m->lane, t, how);
        exercise_finish(m, &e);
    }
}

static void moves_large_buffers_in_many_pieces(void **state)
{
    job_run(&staging, 4, large_collectives);
    if (has_single_copy())
        job_run(&single_copy, 4, large_collectives);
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
    const bool stages = !m->setting->single_copy;
    expect_obstacle(m, (trial){GATHER, 4, .bytes = 16 * MiB}, "linear", false);
    expect_obstacle(m, (trial){GATHER, 4, .bytes = 16 * MiB + 1}, "linear", stages);
    expect_obstacle(m, (trial){GATHER, 4, .bytes = 8}, "linear_sync", true);
    expect_obstacle(m, (trial){BCAST, 4, .bytes = MiB}, "binomial:segment=512", true);
    expect_obstacle(m, (trial){BCAST, 4, .bytes = 8 * MiB}, "binomial:fragment=1", true);
    expect_obstacle(m, (trial){REDUCE, 4, .bytes = 8, .reduction = CHAIN_OF_MAPS}, "linear", true);
}

static void declines_what_it_cannot_do(void **state)
{
    job_run(&staging, 1, obstacles);
    job_run(&single_copy, 1, obstacles);
}

/* Afterwards nearly the whole share must be free in one piece. */
static void many_lanes(member *m)
{
    enum { LANES = 1500 };
    lane *lanes[LANES];
    for (int i = 0; i < LANES; i++)
        lanes[i] = job_lane(m);
    const pool_ref half = pool_allocate(m->pool, MiB, WITHIN_SHARE);
    if (half)
        pool_free(m->pool, half, MiB);
    else
        job_fail(m, "idle lanes take too much of the pool");
    for (int i = 0; i < LANES; i++) {
        if (i % 100 == 0) {
            const trial t = {.collective = ALLREDUCE, .ranks = m->ranks, .bytes = 40 * KiB};
            exercise e = exercise_start(m, lanes[i], t, method_named(ALLREDUCE, "tree"));
            exercise_finish(m, &e);
        }
        lane_leave(lanes[i]);
    }
    for (int sweep = 0; sweep < 4; sweep++)
        lane_leave(job_lane(m));
    if (!pool_allocate(m->pool, 2 * MiB - KiB, WITHIN_SHARE))
        job_fail(m, "lanes have left something in the pool");
}

static void idle_lanes_are_small_and_leave_nothing(void **state)
{
    job_run(&(test_device){&shm_device, .share = 2 * MiB}, 4, many_lanes);
}

static void unreadable_root(member *m)
{
    const trial t = {.collective = BCAST, .ranks = m->ranks, .bytes = 64 * KiB};
    char *const data = mmap(NULL, t.bytes, m->rank ? PROT_READ | PROT_WRITE : PROT_NONE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const call c = {trial_problem(&t, m->rank), .out = packed_buffer(data)};
    exercise e = {t, method_named(BCAST, "pipeline")};
    e.offload = offload_create(m->lane, &c, &e.method);
    offload_start(e.offload);
    if (exercise_wait(m, &e) != STATUS_TRANSPORT_FAILED)
        job_fail(m, "the failure has not arrived");
    m->has_failed_lanes = true;
    offload_destroy(e.offload);
    munmap(data, t.bytes);
}

static void a_failed_copy_reaches_all_ranks_downstream(void **state)
{
    if (!has_single_copy())
        skip();
    job_run(&single_copy, 4, unreadable_root);
}

/* Only the first two ranks have a transfer that is refused. The others have ended theirs by then,
 * and must fail in their next collective. */
static void forbidden_midway(member *m)
{
    const trial gather = {.collective = GATHER, .ranks = m->ranks, .bytes = 64 * KiB};
    const trial barrier = {.collective = BARRIER, .ranks = m->ranks};
    const bool is_refused = m->rank < 2;
    m->has_failed_lanes = true;
    exercise e;
    if (m->rank != 1)
        e = exercise_start(m, m->lane, gather, method_named(GATHER, "linear"));
    if (!is_refused)
        exercise_finish(m, &e);
    job_barrier(m);
    if (is_refused && !forbid_single_copy())
        job_fail(m, "cannot set a filter");
    job_barrier(m);
    if (m->rank == 1)
        e = exercise_start(m, m->lane, gather, method_named(GATHER, "linear"));
    if (is_refused)
        exercise_expect_failure(m, &e, STATUS_TRANSPORT_FAILED);
    else
        job_barrier(m);
    e = exercise_start(m, m->lane, barrier, method_named(BARRIER, "tree"));
    exercise_expect_failure(m, &e, STATUS_TRANSPORT_FAILED);
}

static void a_refused_copy_is_an_error_on_all_ranks(void **state)
{
    if (!has_single_copy())
        skip();
    job_run(&single_copy, 4, forbidden_midway);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_count_outgrows_its_word),
        cmocka_unit_test(moves_large_buffers_in_many_pieces),
        cmocka_unit_test(declines_what_it_cannot_do),
        cmocka_unit_test(idle_lanes_are_small_and_leave_nothing),
        cmocka_unit_test(a_failed_copy_reaches_all_ranks_downstream),
        cmocka_unit_test(a_refused_copy_is_an_error_on_all_ranks),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    failures += run_device_suite("staging", staging, false);
    if (has_single_copy())
        failures += run_device_suite("single copy", single_copy, false);
    else
        print_message("skipped: single copy, which this system forbids\n");
    return failures;
}
