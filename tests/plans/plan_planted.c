/* The verifier must catch faults planted in real algorithms, and say what and where. */
#include "check.h"

#include "algorithms/parts.h"
#include "verify/verify.h"

static void assert_caught(builder *faulty, scenario s, const char *place, const char *cause)
{
    const algorithm a = {.collective = s.collective, .name = "faulty", .build = faulty};
    const method how = method_of(&a);
    error_text why;
    s.unit = collective_reduces(s.collective) ? 8 : 1;
    s.bytes = s.bytes ? s.bytes : 64;
    assert_false(verify(&s, &how, &why));
    assert_says(why.text, " faulty on ");
    assert_says(why.text, place);
    assert_says(why.text, cause);
}

/* Defines an algorithm, and a test that it is caught. */
#define PLANT(name, place, cause, ...)                                                      \
    static builder planted_##name;                                                          \
    TEST(name)                                                                              \
    {                                                                                       \
        assert_caught(planted_##name, (scenario){.collective = __VA_ARGS__}, place, cause); \
    }                                                                                       \
    static void planted_##name(plan *p, const task *x)

/* Runs a sound algorithm, and gives one step of one rank to be spoiled. Elsewhere, a dummy. */
static step *victim(plan *p, const task *x, builder *sound, int rank, size_t number)
{
    static step dummy;
    const size_t before = p->end;
    sound(p, x);
    const bool is_new = x->rank == rank && number >= before && number < p->end;
    return is_new ? (step *)plan_step(p, number) : &dummy;
}

PLANT(dropped_send, "rank 3, step 0 (recv out[0..64) from 0)", "nothing is sent", BCAST, 4)
{
    task fewer = *x;
    fewer.ranks -= x->rank == 0;
    BCAST_linear.build(p, &fewer);
}

PLANT(extra_send, "rank 0, step 2", "left over", BCAST, 3)
{
    BCAST_linear.build(p, x);
    if (x->rank == 0 && plan_round(p))
        plan_send(p, 1, x->out);
}

PLANT(swapped_operands, "rank 0, step 2", "out of rank order", REDUCE, 4)
{
    victim(p, x, REDUCE_linear.build, 0, 1)->incoming_first = true;
}

PLANT(rotated_tree_that_does_not_commute, "rank 2, step", "out of rank order", REDUCE, 5, .root = 2)
{
    REDUCE_binomial.build(p, x);
}

PLANT(order_that_differs_by_rank, "rank 1, step", "bits differ", ALLREDUCE, 2, .commutes = true)
{
    step *s = victim(p, x, ALLREDUCE_recursive_doubling.build, 1, 2);
    const span left = s->from;
    s->from = s->with;
    s->with = left;
}

PLANT(counted_twice, "rank 0, step 2", "counts rank 0 twice", REDUCE, 3, .commutes = true)
{
    REDUCE_linear.build(p, x);
    if (plan_round(p))
        plan_reduce(p, x->out, x->out, x->in);
}

PLANT(lost_contribution, "rank 0, step 1", "lacks rank 1", REDUCE, 3)
{
    victim(p, x, REDUCE_linear.build, 0, 1)->from = x->in;
}

PLANT(wrong_subtree_size, "rank 0, step 2", "sizes differ", GATHER, 7)
{
    victim(p, x, GATHER_binomial.build, 4, 3)->from.bytes -= x->bytes;
}

PLANT(sends_before_receives, "step 0 (send", "deadlock", ALLGATHER, 3)
{
    if (!plan_round(p))
        return;
    plan_send(p, ahead(x->rank, 1, 3), x->in);
    plan_fence(p);
    plan_recv(p, behind(x->rank, 1, 3), block(&x->outs, behind(x->rank, 1, 3)));
}

PLANT(needs_a_wider_window, "step 0 (recv", "deadlock", ALLGATHER, 2)
{
    if (plan_round(p))
        plan_recv(p, 1 - x->rank, block(&x->outs, 1 - x->rank));
    if (plan_round(p))
        plan_send(p, 1 - x->rank, x->in);
}

PLANT(lost_dependency, "rank 1, step 1", "races with step 0", BCAST, 3)
{
    victim(p, x, BCAST_pipeline.build, 1, 1)->waits = 0;
}

PLANT(overtaking, "rank 0, step 1", "may overtake step 0", BCAST, 2)
{
    task cut = *x;
    cut.segment = 8;
    victim(p, &cut, BCAST_pipeline.build, 0, 1)->follows = NO_STEP;
}

PLANT(receive_past_the_end, "rank 1, step 0", "out of bounds", BCAST, 2)
{
    victim(p, x, BCAST_linear.build, 1, 0)->to.offset++;
}

PLANT(unclaimed_scratch, "rank 1, step 0", "out of bounds", ALLREDUCE, 2)
{
    ALLREDUCE_recursive_doubling.build(p, x);
    p->scratch_bytes = 0;
}

PLANT(scratch_claimed_late, "rank 0, step 0", "claims other rounds or scratch", BCAST, 1)
{
    size_t i;
    if (plan_rounds(p, 2, &i))
        plan_scratch(p, i * x->bytes);
}

PLANT(misplaced_block, "rank 1, step 0", "comes from byte 0 of the input, not 64", SCATTER, 3)
{
    victim(p, x, SCATTER_linear.build, 0, 0)->from.offset = 0;
}

PLANT(offset_cut_to_32_bits, "rank 2, step 0", "not 6442450944", SCATTER, 3, .bytes = 3072 * MiB)
{
    victim(p, x, SCATTER_linear.build, 0, 1)->from.offset &= UINT32_MAX;
}

PLANT(rotation_not_undone, "rank 0, step", "has data of rank 1", GATHER, 2)
{
    if (!plan_round(p))
        return;
    if (x->rank == 0)
        plan_recv(p, 1, block(&x->outs, 0));
    else
        plan_send(p, 0, x->in);
}

PLANT(own_block_forgotten, "rank 0", "no step writes out[0..64)", GATHER, 1)
{
    (void)x;
    plan_round(p);
}

PLANT(sends_what_it_lacks, "rank 0, step 0", "nothing has written", ALLGATHER, 2)
{
    victim(p, x, ALLGATHER_ring.build, 1, 1)->from = block(&x->outs, 1);
    if (x->rank == 1)
        p->end = 2; /* and no copy fills it */
}

PLANT(writes_the_input, "rank 0, step 0", "read-only", REDUCE, 2)
{
    victim(p, x, REDUCE_linear.build, 0, 0)->to = x->in;
}

PLANT(writes_the_roots_message, "rank 0, step", "read-only", BCAST, 2)
{
    BCAST_linear.build(p, x);
    if (plan_round(p))
        (x->rank ? plan_send : plan_recv)(p, 1 - x->rank, x->out);
}

PLANT(segment_cuts_an_element, "rank 0, step 0", "cuts an element", REDUCE, 2)
{
    task cut = *x;
    cut.segment = 12;
    REDUCE_pipeline.build(p, &cut);
}

PLANT(plain_send_to_a_combine, "rank 0, step 0", "meets a send", REDUCE, 2)
{
    victim(p, x, REDUCE_linear.build, 1, 0)->kind = STEP_SEND;
}

PLANT(no_such_peer, "rank 0, step 0", "7 is not another rank", BCAST, 2)
{
    victim(p, x, BCAST_linear.build, 0, 0)->peer = 7;
}

PLANT(ignores_in_place, "rank 0, step 1", "races with step 0", ALLTOALL, 2, .in_place = true)
{
    victim(p, x, ALLTOALL_linear.build, 0, 1)->waits = 0;
}

PLANT(barrier_that_leaks, "rank 1", "may leave before rank 2 arrives", BARRIER, 4)
{
    task binary = *x;
    binary.radix = 2;
    victim(p, &binary, BARRIER_dissemination.build, 3, 3)->waits = 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dropped_send),
        cmocka_unit_test(extra_send),
        cmocka_unit_test(swapped_operands),
        cmocka_unit_test(rotated_tree_that_does_not_commute),
        cmocka_unit_test(order_that_differs_by_rank),
        cmocka_unit_test(counted_twice),
        cmocka_unit_test(lost_contribution),
        cmocka_unit_test(wrong_subtree_size),
        cmocka_unit_test(sends_before_receives),
        cmocka_unit_test(needs_a_wider_window),
        cmocka_unit_test(lost_dependency),
        cmocka_unit_test(overtaking),
        cmocka_unit_test(receive_past_the_end),
        cmocka_unit_test(unclaimed_scratch),
        cmocka_unit_test(scratch_claimed_late),
        cmocka_unit_test(misplaced_block),
        cmocka_unit_test(offset_cut_to_32_bits),
        cmocka_unit_test(rotation_not_undone),
        cmocka_unit_test(own_block_forgotten),
        cmocka_unit_test(sends_what_it_lacks),
        cmocka_unit_test(writes_the_input),
        cmocka_unit_test(writes_the_roots_message),
        cmocka_unit_test(segment_cuts_an_element),
        cmocka_unit_test(plain_send_to_a_combine),
        cmocka_unit_test(no_such_peer),
        cmocka_unit_test(ignores_in_place),
        cmocka_unit_test(barrier_that_leaks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
