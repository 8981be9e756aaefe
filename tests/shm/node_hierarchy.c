/* The trees of the node path, on machines that hwloc makes up. */
#include "shm/hierarchy.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { MOST = 256 };
static place places[MOST];
static hierarchy trees[MOST];

/* Rank r runs on processor r * step, wrapping round to the next free one. */
static void build(const char *machine, int ranks, int step, ordering order)
{
    int processors[MOST];
    for (int rank = 0; rank < ranks; rank++)
        processors[rank] = rank * step % ranks + rank * step / ranks;
    setenv("HWLOC_SYNTHETIC", machine, 1);
    find_places(processors, ranks, places);
    for (int rank = 0; rank < ranks; rank++)
        assert_true(hierarchy_build(&trees[rank], places, ranks, rank, order));
}

static void release(int ranks)
{
    for (int rank = 0; rank < ranks; rank++)
        hierarchy_free(&trees[rank]);
}

/* Every rank sees the same tree, each subtree is a stretch of the row, and all can be reached. */
static void expect_one_tree(int ranks, int most_children, int most_hops)
{
    for (int rank = 0; rank < ranks; rank++) {
        const hierarchy *h = &trees[rank];
        int next = h->position[rank] + 1;
        assert_in_range(h->children, 0, most_children);
        assert_int_equal(h->parent == NOBODY, h->position[rank] == 0);
        for (int i = 0; i < h->children; i++) {
            assert_int_equal(trees[h->neighbours[i]].parent, rank);
            assert_int_equal(h->position[h->neighbours[i]], next);
            next = trees[h->neighbours[i]].end;
        }
        assert_int_equal(next, h->end);
        for (int target = 0; target < ranks; target++)
            for (int at = rank, hops = 1; at != target; hops++) {
                assert_in_range(hops, 1, most_hops);
                at = hierarchy_toward(&trees[at], at, target);
            }
    }
}

static int edges_across(int ranks, int level)
{
    int edges = 0;
    for (int rank = 0; rank < ranks; rank++)
        edges += trees[rank].parent != NOBODY &&
                 parting_level(&places[rank], &places[trees[rank].parent]) <= level;
    return edges;
}

static const char epyc[] = "package:2 numa:2 l3:4 core:8 pu:1";

static void each_boundary_is_crossed_once(void **state)
{
    (void)state;
    for (int step = 1; step <= 64; step *= 64) { /* by core, and round-robin over packages */
        build(epyc, 128, step, BY_PLACE);
        expect_one_tree(128, 1 + 1 + 3 + 7, 8);
        assert_int_equal(edges_across(128, 0), 1);
        assert_int_equal(edges_across(128, 1), 3);
        assert_int_equal(edges_across(128, 2), 15);
        release(128);
    }
}

static void rank_order_survives_round_robin(void **state)
{
    (void)state;
    build(epyc, 128, 64, BY_RANK);
    expect_one_tree(128, 3 * (FAN_IN - 1), 8);
    for (int rank = 0; rank < 128; rank++)
        assert_int_equal(trees[0].row[rank], rank);
    release(128);
}

static void fan_in_is_bounded_at_any_size(void **state)
{
    (void)state;
    static const char *const machines[] = {"core:256 pu:1", "package:2 l3:1 core:64 pu:2"};
    for (size_t m = 0; m < LENGTH(machines); m++)
        for (int ranks = 1; ranks <= MOST; ranks += 1 + ranks / 8) {
            build(machines[m], ranks, 1, BY_PLACE);
            expect_one_tree(ranks, 3 * (FAN_IN - 1), 8);
            release(ranks);
        }
}

static void unbound_ranks_are_spread_evenly(void **state)
{
    (void)state;
    const int processors[16] = {0};
    setenv("HWLOC_SYNTHETIC", epyc, 1);
    find_places(processors, 16, places);
    for (unsigned rank = 0; rank < 16; rank++)
        assert_int_equal(places[rank].within[2], rank);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_boundary_is_crossed_once),
        cmocka_unit_test(rank_order_survives_round_robin),
        cmocka_unit_test(fan_in_is_bounded_at_any_size),
        cmocka_unit_test(unbound_ranks_are_spread_evenly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
