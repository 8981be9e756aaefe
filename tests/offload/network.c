#include "network.h"

#include "exec/offload/devices/network/group.h"
#include "exec/offload/queue.h"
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
bool card_has_no_counters;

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

const test_device network_setting = {&tutti_device, .forks = true, .audit = audit_handles};

static exercise start_allreduce(const member *m, offload_queue *q, size_t bytes)
{
    const trial t = {.collective = ALLREDUCE, .ranks = m->ranks, .bytes = bytes, .gaps = 1};
    return exercise_start(m, q, t, method_named(ALLREDUCE, "tree"));
}

static void allreduce(const member *m, offload_queue *q)
{
    exercise e = start_allreduce(m, q, 8);
    exercise_finish(m, &e);
}

/* The first queue leaves its counters as spares for the next. */
static void come_and_go(member *m)
{
    int before = 0;
    for (int queues = 0; queues < 3; queues++) {
        offload_queue *const q = job_queue(m);
        allreduce(m, q);
        const int warm = handles;
        for (int i = 0; i < 10; i++)
            allreduce(m, q);
        if (handles != warm)
            job_fail(m, "collectives have kept %d handles", handles - warm);
        offload_queue_leave(q);
        if (queues && handles != before)
            job_fail(m, "a queue has kept %d handles", handles - before);
        before = handles;
    }
}

static void handles_go_with_their_collective_or_queue(void **state)
{
    job_run(&network_setting, 3, come_and_go);
}

enum { OPENED = 10, REFUSED, LEAKED };

static int try_to_open(int refused)
{
    device_address card;
    error_text why = {""};
    until_refusal = refused;
    device *const d = tutti_device.open(&(device_setup){.local_ranks = 1}, &card, &why);
    const bool opened = d && tutti_device.connect(d, &card, 1, &why);
    if (d)
        tutti_device.close(d);
    return handles || (!opened && !why.text[0]) ? LEAKED : opened ? OPENED : REFUSED;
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
    for (int refused = 1; refused <= (int)group_reserve(m->ranks); refused++) {
        const int before = handles;
        group_address card;
        until_refusal = refused;
        if (offload_queue_join(m->device, m->rank, m->ranks, &card) || handles != before)
            job_fail(m, "a queue has joined without its counters, or has kept some");
    }
}

/* The root takes at least so many handles for a collective: a window for each child. */
enum { ROOTS_HANDLES = 2 };

static void refused_while_posting(member *m)
{
    m->has_failed_queues = true;
    for (int refused = 1; refused <= ROOTS_HANDLES; refused++) {
        offload_queue *const q = job_queue(m);
        until_refusal = m->rank == 0 ? refused : -1;
        exercise e = start_allreduce(m, q, 8);
        exercise_expect_failure(m, &e, m->rank ? STATUS_TRANSPORT_FAILED : STATUS_NO_MEMORY);
        until_refusal = -1;
        offload_queue_leave(q);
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
    allreduce(m, m->queue);
    most_handles = handles + 30;
    for (size_t i = 0; i < LENGTH(all); i++)
        all[i] = start_allreduce(m, m->queue, 8);
    for (size_t i = 0; i < LENGTH(all); i++)
        exercise_finish(m, &all[i]);
}

static void collectives_queue_when_handles_run_out(void **state)
{
    job_run(&network_setting, 3, crowded);
}

/* Each rank fills a different queue first, with plans of many more steps than it has counters. */
static void card_is_taken(member *m)
{
    enum { QUEUES = 2, EACH = 3 };
    offload_queue *const queues[QUEUES] = {m->queue, job_queue(m)};
    card_has_no_counters = true;
    if (offload_queue_join(m->device, m->rank, m->ranks, &(group_address){0}))
        job_fail(m, "a queue has joined without counters");
    const trial t = {.collective = ALLREDUCE, .ranks = m->ranks, .bytes = 512};
    exercise all[QUEUES][EACH];
    for (int i = 0; i < QUEUES * EACH; i++) {
        const int k = (i / EACH + m->rank) % QUEUES;
        all[k][i % EACH] =
            exercise_start(m, queues[k], t, method_named(ALLREDUCE, "tree:segment=8"));
    }
    for (int i = 0; i < QUEUES * EACH; i++)
        exercise_finish(m, &all[i / EACH][i % EACH]);
    each_algorithm_and_root(m);
    offload_queue_leave(queues[1]);
}

static void queues_go_on_when_the_card_has_no_counters_left(void **state)
{
    for (int ranks = 2; ranks <= 5; ranks++)
        job_run(&network_setting, ranks, card_is_taken);
}

/* Every peer's signals, and for each instruction its own counter, its gate and its signal's. */
static size_t counters_of_widest_round(const trial *t, int rank, const method *how)
{
    const problem x = trial_problem(t, rank);
    if (!algorithm_applies(how->algorithm, &x))
        return 0;
    schedule_cache cache = {0};
    schedule *const s = schedule_acquire(&cache, &x, how, SIZE_MAX);
    program p;
    assert_true(lower(&p, &s->plan, s->round_ends, &(lowering){MiB, MiB, false}));
    size_t most = 0, counters = 0;
    for (const instruction *i = p.instructions; i < p.instructions + p.length; i++) {
        counters = i > p.instructions && i[-1].round == i->round ? counters : 0;
        counters += 1 + (i->step.peer != NOBODY && i->prerequisite_count > 1);
        most = larger(most, counters += step_receives(i->step.kind));
    }
    program_free(&p);
    schedule_release(&cache, s);
    schedule_cache_free(&cache);
    return most + (size_t)t->ranks - 1;
}

static void a_reserve_covers_any_round(void **state)
{
    uint64_t seed = 1;
    FOR_EACH_ALGORITHM (a)
        for (int i = 0; a->on_device && i < 200; i++) {
            const trial t = random_trial(a->collective, 1 + i % 40, 4 * KiB, &seed);
            method how = random_method(a, t.bytes, &seed);
            if (i >= 160 && how.value[PARAMETER_RADIX]) /* the flattest tree */
                how.value[PARAMETER_RADIX] = larger((size_t)t.ranks, 2);
            for (int rank = 0; rank < t.ranks; rank++)
                if (counters_of_widest_round(&t, rank, &how) > group_reserve(t.ranks))
                    fail_msg("%s %s at %d ranks", collective_name(a->collective),
                             method_format(&how).text, t.ranks);
        }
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
    m->has_failed_queues = true;
    for (collective which = BCAST; which <= ALLREDUCE; which++) {
        if (which == REDUCE) /* some of its ranks end before the failure */
            continue;
        m->device->functions = m->rank == (which == BCAST) ? &misplacing : &tutti_device;
        offload_queue *const q = job_queue(m);
        const trial t = {.collective = which, .ranks = m->ranks, .bytes = 2 * KiB};
        exercise e =
            exercise_start(m, q, t, method_named(which, which == BCAST ? "pipeline" : "tree"));
        exercise_expect_failure(m, &e, STATUS_TRANSPORT_FAILED);
        offload_queue_leave(q);
    }
    m->device->functions = &tutti_device;
    allreduce(m, m->queue);
}

static void a_rejected_transfer_is_an_error_on_all_ranks(void **state)
{
    job_run(&network_setting, 4, window_is_missing);
}

int run_network_tests(const char *name)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(handles_go_with_their_collective_or_queue),
        cmocka_unit_test(opening_may_fail_at_any_step),
        cmocka_unit_test(any_handle_may_be_refused),
        cmocka_unit_test(collectives_queue_when_handles_run_out),
        cmocka_unit_test(queues_go_on_when_the_card_has_no_counters_left),
        cmocka_unit_test(a_reserve_covers_any_round),
        cmocka_unit_test(a_rejected_transfer_is_an_error_on_all_ranks),
    };
    cmocka_set_test_filter(getenv("ONLY"));
    return run_device_suite(name, network_setting, true) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
