#include "check.h"

#include "plan/build.h"

static int reallocs_left = -1;

void *__real_realloc(void *old, size_t bytes);

void *__wrap_realloc(void *old, size_t bytes)
{
    if (reallocs_left == 0)
        return NULL;
    reallocs_left -= reallocs_left > 0;
    return __real_realloc(old, bytes);
}

static span out(size_t offset, size_t bytes)
{
    return (span){AREA_OUT, offset, bytes};
}

/* The steps that the newest waits for, as bits. */
static unsigned waits(const plan *p)
{
    const step *s = plan_step(p, p->end - 1);
    unsigned bits = 0;
    for (size_t i = 0; i < s->waits; i++)
        bits |= 1U << plan_wait(p, s, i);
    return bits;
}

TEST(steps_wait_only_for_those_that_touch_their_bytes)
{
    plan p = {0};
    plan_recv(&p, 1, out(0, 8));
    plan_recv(&p, 2, out(8, 8));
    assert_int_equal(waits(&p), 0);
    plan_send(&p, 3, out(7, 2));
    assert_int_equal(waits(&p), 1 | 2);
    plan_send(&p, 4, out(0, 8));
    assert_int_equal(waits(&p), 1);
    plan_recv(&p, 1, out(0, 8));
    assert_int_equal(waits(&p), 1 | 4 | 8);
    plan_send(&p, 5, out(0, 8));
    assert_int_equal(waits(&p), 16);
    plan_send(&p, 5, (span){AREA_IN, 0, 8});
    assert_int_equal(waits(&p), 0);
    plan_free(&p);
}

TEST(steps_to_one_peer_follow_each_other)
{
    plan p = {0};
    plan_send(&p, 1, out(0, 8));
    plan_recv(&p, 1, out(8, 8));
    plan_send(&p, 2, out(0, 8));
    plan_signal(&p, 1);
    plan_await(&p, 1);
    const size_t follows[] = {NO_STEP, NO_STEP, NO_STEP, 0, 1};
    for (size_t i = 0; i < LENGTH(follows); i++)
        assert_int_equal(plan_step(&p, i)->follows, follows[i]);
    plan_free(&p);
}

TEST(nothing_is_emitted_for_nothing)
{
    plan p = {0};
    plan_send(&p, 1, out(4, 0));
    plan_recv(&p, 1, segment(out(0, 8), 4, 2));
    plan_contribute(&p, 1, segment(out(0, 8), 4, (size_t)-1));
    plan_copy(&p, out(0, 8), out(0, 8));
    assert_int_equal(p.end, 0);
    assert_int_equal(plan_footprint(&p), 0);
}

TEST(fences_and_node_steps_order_what_shares_no_bytes)
{
    plan p = {0};
    plan_await(&p, 1);
    plan_await(&p, 2);
    plan_fence(&p);
    plan_fence(&p);
    plan_signal(&p, 3);
    assert_int_equal(waits(&p), 1 | 2);
    plan_clear(&p);
    for (size_t i = 0; i < 3; i++) {
        plan_node(&p, BCAST, 0, out(8 * i, 8), out(0, 0));
        assert_int_equal(waits(&p), i ? 1U << (i - 1) : 0);
    }
    plan_free(&p);
}

TEST(groups_nest)
{
    plan p = {0};
    group some = {.members = (const int[]){10, 20, 30}}, turned = {.first = 2, .ranks = 3};
    plan_enter(&p, &some);
    plan_enter(&p, &turned);
    plan_signal(&p, 1);
    plan_leave(&p);
    plan_signal(&p, 1);
    plan_leave(&p);
    plan_signal(&p, 1);
    assert_int_equal(plan_step(&p, 0)->peer, 10);
    assert_int_equal(plan_step(&p, 1)->peer, 20);
    assert_int_equal(plan_step(&p, 2)->peer, 1);
    plan_free(&p);
}

TEST(growing_keeps_steps_that_have_wrapped)
{
    plan p = {0};
    for (size_t i = 0; i < 1000; i++) {
        plan_recv(&p, (int)i, out(0, 8));
        plan_retire(&p, i * 3 / 4);
        for (size_t held = larger(p.first, 2); held <= i; held++) {
            assert_int_equal(plan_step(&p, held)->peer, held);
            assert_int_equal(plan_wait(&p, plan_step(&p, held), 0), held - 1);
        }
    }
    plan_free(&p);
}

TEST(a_failed_allocation_sticks_to_the_plan)
{
    for (int allowed = 0; allowed < 8; allowed++) {
        plan p = {0};
        reallocs_left = allowed;
        size_t i;
        plan_rounds(&p, 5, &i);
        for (int peer = 0; peer < 100; peer++)
            plan_recv(&p, peer, out(0, 8));
        reallocs_left = -1;
        assert_true(p.failed);
        assert_false(plan_end_round(&p));
        plan_free(&p);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_wait_only_for_those_that_touch_their_bytes),
        cmocka_unit_test(steps_to_one_peer_follow_each_other),
        cmocka_unit_test(nothing_is_emitted_for_nothing),
        cmocka_unit_test(fences_and_node_steps_order_what_shares_no_bytes),
        cmocka_unit_test(groups_nest),
        cmocka_unit_test(growing_keeps_steps_that_have_wrapped),
        cmocka_unit_test(a_failed_allocation_sticks_to_the_plan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
