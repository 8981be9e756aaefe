#include "network.h"

#include "watched.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static int handles, handles_ever;
static int until_refusal = -1, most_handles = -1;

bool handle_is_refused(void)
{
    until_refusal -= until_refusal > 0; /* and from then on */
    return until_refusal == 0 || handles == most_handles;
}

int handle_taken(int result)
{
    handles += !result;
    handles_ever += !result;
    return result;
}

int handle_released(int result)
{
    handles -= !result;
    return result;
}

/* This follows every job, those of the suite too. */
static const char *audit_handles(void)
{
    static char text[64];
    snprintf(text, sizeof text, "%d of %d handles were not released", handles, handles_ever);
    return handles || !handles_ever ? text : NULL;
}

const setting network_setting = {&tutti_device, .forks = true, .audit = audit_handles};

static exercise start_allreduce(const member *m, lane *l, size_t bytes)
{
    const trial t = {.collective = ALLREDUCE, .ranks = m->ranks, .bytes = bytes, .gaps = 1};
    return exercise_start(m, l, t, method_named(ALLREDUCE, "tree"));
}

static void allreduce(const member *m, lane *l)
{
    exercise e = start_allreduce(m, l, 8);
    exercise_finish(m, &e);
}

static void come_and_go(member *m)
{
    const int before = handles;
    lane *const l = job_lane(m);
    allreduce(m, l);
    const int warm = handles;
    for (int i = 0; i < 10; i++)
        allreduce(m, l);
    if (handles != warm)
        job_fail(m, "collectives have kept %d handles", handles - warm);
    lane_leave(l);
    if (handles != before)
        job_fail(m, "a lane has kept %d handles", handles - before);
}

static void handles_go_with_their_collective_or_lane(void **state)
{
    job_run(&network_setting, 3, come_and_go);
}

enum { OPENED = 10, REFUSED, LEAKED };

static int try_to_open(int refused)
{
    device_card card;
    refusal why = {""};
    until_refusal = refused;
    device *const d = tutti_device.open(&(device_setup){.residents = 1}, &card, &why);
    if (d)
        tutti_device.close(d);
    return handles || (!d && !why.text[0]) ? LEAKED : d ? OPENED : REFUSED;
}

static void opening_may_fail_at_any_step(void **state)
{
    int refused = 0, how;
    do {
        refused++;
        if (!fork())
            _exit(try_to_open(refused));
        wait(&how);
        assert_true(WIFEXITED(how));
    } while (WEXITSTATUS(how) == REFUSED);
    assert_int_equal(WEXITSTATUS(how), OPENED);
    assert_true(refused > 7);
}

static void refused_while_joining(member *m)
{
    for (int refused = 1; refused <= 2 * m->ranks; refused++) {
        const int before = handles;
        group_card card;
        until_refusal = refused;
        lane *const l = lane_join(m->device, m->rank, m->ranks, &card);
        if (l)
            lane_leave(l);
        if (handles != before)
            job_fail(m, "joining has kept handles");
    }
}

/* The root takes at least so many handles for the first collective of a lane. */
enum { ROOTS_HANDLES = 8 };

static void refused_while_posting(member *m)
{
    m->has_failed_lanes = true;
    for (int refused = 1; refused <= ROOTS_HANDLES; refused++) {
        lane *const l = job_lane(m);
        until_refusal = m->rank == 0 ? refused : -1;
        exercise e = start_allreduce(m, l, 8);
        exercise_expect_failure(m, &e, m->rank ? STATUS_TRANSPORT_FAILED : STATUS_NO_MEMORY);
        until_refusal = -1;
        lane_leave(l);
    }
}

static void any_handle_may_be_refused(void **state)
{
    job_run(&network_setting, 3, refused_while_joining);
    job_run(&network_setting, 3, refused_while_posting);
}

static void crowded(member *m)
{
    exercise all[40];
    allreduce(m, m->lane);
    most_handles = handles + 30;
    for (size_t i = 0; i < LENGTH(all); i++)
        all[i] = start_allreduce(m, m->lane, 8);
    for (size_t i = 0; i < LENGTH(all); i++)
        exercise_finish(m, &all[i]);
}

static void collectives_queue_when_handles_run_out(void **state)
{
    job_run(&network_setting, 3, crowded);
}

static status expose_in_wrong_slot(device_group *g, const exposure *x, window **w)
{
    exposure wrong = *x;
    wrong.slot = (x->slot + WINDOW_SLOTS / 2) % WINDOW_SLOTS;
    return tutti_device.expose(g, &wrong, w);
}

/* The engine itself rejects the write or the atomic, and tells only its sender. */
static void window_is_missing(member *m)
{
    device_functions misplacing = tutti_device;
    misplacing.expose = expose_in_wrong_slot;
    m->has_failed_lanes = true;
    for (collective which = BCAST; which <= ALLREDUCE; which++) {
        if (which == REDUCE) /* some of its ranks end before the failure */
            continue;
        m->device->functions = m->rank == (which == BCAST) ? &misplacing : &tutti_device;
        lane *const l = job_lane(m);
        const trial t = {.collective = which, .ranks = m->ranks, .bytes = 2 * KiB};
        exercise e =
            exercise_start(m, l, t, method_named(which, which == BCAST ? "pipeline" : "tree"));
        exercise_expect_failure(m, &e, STATUS_TRANSPORT_FAILED);
        lane_leave(l);
    }
    m->device->functions = &tutti_device;
    allreduce(m, m->lane);
}

static void a_rejected_transfer_is_an_error_on_all_ranks(void **state)
{
    job_run(&network_setting, 4, window_is_missing);
}

int run_network_tests(const char *name)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(handles_go_with_their_collective_or_lane),
        cmocka_unit_test(opening_may_fail_at_any_step),
        cmocka_unit_test(any_handle_may_be_refused),
        cmocka_unit_test(collectives_queue_when_handles_run_out),
        cmocka_unit_test(a_rejected_transfer_is_an_error_on_all_ranks),
    };
    cmocka_set_test_filter(getenv("ONLY"));
    return run_device_suite(name, network_setting, true) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
