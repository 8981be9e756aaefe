#include "check.h"

#include "plan/shapes/broadcast_schedule.h"
#include "plan/shapes/fold.h"
#include "plan/shapes/ring.h"
#include "plan/shapes/tree.h"

#include <limits.h>

static void in_order(tree *t, int ranks, int rank, int root, int width)
{
    (void)width;
    tree_in_order(t, ranks, rank, root);
}

/* Counts a subtree by walking it, and holds each rank's own view against its parent's. */
static int walk(tree_shape *make, int ranks, int rank, int root, int width, int parent)
{
    tree t;
    make(&t, ranks, rank, root, width);
    assert_int_equal(t.parent, parent);
    int size = 1;
    for (int c = 0; c < t.children; c++) {
        if (make != in_order)
            assert_int_equal(t.child[c].rank, (rank + size) % ranks);
        assert_int_equal(walk(make, ranks, t.child[c].rank, root, width, rank), t.child[c].size);
        size += t.child[c].size;
    }
    assert_int_equal(t.size, size);
    return size;
}

/* Open MPI's two formulas went wrong from 5 ranks up, and at 7, 15 and 23. */
TEST(parent_and_child_agree_on_every_subtree)
{
    tree_shape *const shapes[] = {tree_knomial, tree_kary, tree_chains, in_order};
    const int widths[] = {2, 3, 5, LARGEST_RADIX};
    for (size_t s = 0; s < LENGTH(shapes); s++)
        for (size_t w = 0; w < LENGTH(widths); w++)
            for (int ranks = 1; ranks <= 70; ranks++)
                for (int root = 0; root < ranks; root += 1 + ranks / 8)
                    assert_int_equal(walk(shapes[s], ranks, root, root, widths[w], NOBODY), ranks);
}

TEST(chains_are_of_nearly_equal_length)
{
    tree t;
    tree_chains(&t, 15, 0, 0, 4);
    assert_int_equal(t.children, 4);
    for (int c = 0; c < 4; c++)
        assert_int_equal(t.child[c].size, c < 2 ? 3 : 4);
}

TEST(nothing_overflows_at_the_most_ranks)
{
    for (int radix = 2; radix <= LARGEST_RADIX; radix++) {
        tree t;
        tree_knomial(&t, INT_MAX, INT_MAX - 1, INT_MAX - 1, radix);
        assert_in_range(t.children, 1, MOST_CHILDREN);
        int64_t size = 1;
        for (int c = 0; c < t.children; c++)
            size += t.child[c].size;
        assert_int_equal(size, INT_MAX);
    }
    assert_int_equal(ahead(INT_MAX - 1, INT_MAX - 1, INT_MAX), INT_MAX - 2);
    assert_int_equal(doubled_within(1 << 30, INT_MAX), INT_MAX);
    assert_int_equal(fold_of(INT_MAX, 0).positions, 1 << 30);
}

/* Each rank gets each segment once, from a rank that has had it since an earlier round. */
static void assert_broadcasts(int ranks, size_t segments)
{
    broadcast_schedule *const all = test_calloc((size_t)ranks, sizeof *all);
    size_t *const since = test_calloc((size_t)ranks * segments, sizeof *since);
    size_t rounds = segments - 1, received = 0;
    for (int reach = 1; reach < ranks; reach *= 2)
        rounds++;
    for (int rank = 0; rank < ranks; rank++)
        all[rank] = *broadcast_schedule_of(ranks, rank);
    assert_int_equal(broadcast_rounds(all, segments), rounds);
    for (size_t round = 0; round < rounds; round++)
        for (int rank = 0; rank < ranks; rank++) {
            const broadcast_round r = broadcast_round_at(&all[rank], segments, round);
            assert_int_equal(r.received, broadcast_round_at(&all[r.source], segments, round).sent);
            if (r.received == NO_SEGMENT)
                continue;
            if (r.source)
                assert_in_range(since[r.source * segments + r.received], 1, round);
            assert_int_equal(since[rank * segments + r.received], 0);
            since[rank * segments + r.received] = round + 1;
            received++;
        }
    assert_int_equal(received, (ranks - 1) * segments);
    test_free(all);
    test_free(since);
}

TEST(the_circulant_broadcast_takes_the_fewest_rounds)
{
    for (int ranks = 2; ranks < 5000; ranks += ranks < 140 ? 1 : ranks / 2 + 1)
        assert_broadcasts(ranks, 1 + ranks * 7 % 23);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parent_and_child_agree_on_every_subtree),
        cmocka_unit_test(chains_are_of_nearly_equal_length),
        cmocka_unit_test(the_circulant_broadcast_takes_the_fewest_rounds),
        cmocka_unit_test(nothing_overflows_at_the_most_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
