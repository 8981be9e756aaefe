/* Blocks in cells, where senders and receivers differ on their sizes, and the surveys of them. */
#include "exec/p2p/run.h"
#include "network.h"
#include "select/survey.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { MOST_RANKS = 40, LONGEST = 200, BLANK = 0xEE };

typedef struct {
    collective collective;
    int ranks, root;
    size_t sent[MOST_RANKS][MOST_RANKS], room[MOST_RANKS][MOST_RANKS]; /* by sender and receiver */
    network *network;
    placement *placement;
    struct member {
        runner *runner;
        call call;
        size_t in_starts[MOST_RANKS + 1], out_starts[MOST_RANKS + 1];
        unsigned char in[MOST_RANKS * LONGEST], out[MOST_RANKS * LONGEST];
        status outcome;
    } members[MOST_RANKS];
} exchange;

static exchange *exchange_create(collective which, int ranks, int nodes, uint64_t seed)
{
    exchange *const e = calloc(1, sizeof *e);
    e->collective = which;
    e->ranks = ranks;
    e->root = collective_has_root(which) ? (int)(seed % ranks) : 0;
    e->network = network_create(ranks, 0, seed % 2 ? 100 : 0, seed);
    e->placement = placement_deal(ranks, nodes, seed % 3 == 0);
    for (int rank = 0; rank < ranks; rank++)
        e->members[rank].runner = runner_create(&e->network->endpoints[rank].transport, ranks);
    return e;
}

static void exchange_free(exchange *e)
{
    for (int rank = 0; rank < e->ranks; rank++)
        runner_destroy(e->members[rank].runner);
    network_free(e->network);
    free(e->placement);
    free(e);
}

static unsigned char byte_of(int from, int to, size_t i)
{
    return (unsigned char)((from * 31 + to * 7 + i) % 199);
}

static void describe(exchange *e, int rank)
{
    struct member *const m = &e->members[rank];
    const coll_traits *const c = traits_of(e->collective);
    const bool has_all = !collective_has_root(e->collective) || rank == e->root;
    for (int peer = 0; peer < e->ranks; peer++) {
        m->in_starts[peer + 1] = m->in_starts[peer] + e->sent[rank][peer];
        m->out_starts[peer + 1] = m->out_starts[peer] + e->room[peer][rank];
        for (size_t i = 0; i < e->sent[rank][peer]; i++)
            m->in[m->in_starts[peer] + i] = byte_of(rank, peer, i);
    }
    memset(m->out, BLANK, sizeof m->out);
    m->call = (call){{e->collective, e->ranks, rank, e->root, .unit = 1, .commutes = true,
                      .in_starts = has_all && c->personal ? m->in_starts : NULL,
                      .out_starts = has_all && c->collects ? m->out_starts : NULL,
                      .own_bytes = c->personal ? e->room[e->root][rank] : e->sent[rank][e->root],
                      .placement = e->placement},
                     .in = packed_buffer(m->in),
                     .out = packed_buffer(m->out)};
}

static void check(const exchange *e, int rank)
{
    const struct member *const m = &e->members[rank];
    bool overflows = false;
    for (int from = 0; from < e->ranks; from++) {
        const size_t sent = e->sent[from][rank], room = e->room[from][rank];
        overflows |= room && sent > room;
        for (size_t i = 0; i < room; i++)
            assert_int_equal(m->out[m->out_starts[from] + i],
                             i < sent && sent <= room ? byte_of(from, rank, i) : BLANK);
    }
    assert_int_equal(m->out[m->out_starts[e->ranks]], BLANK);
    assert_int_equal(m->outcome, overflows ? STATUS_TRUNCATED : STATUS_DONE);
}

static void run_and_check(exchange *e, const method *how)
{
    run *runs[MOST_RANKS] = {0};
    for (int rank = 0; rank < e->ranks; rank++) {
        struct member *const m = &e->members[rank];
        describe(e, rank);
        m->outcome = run_start(runs[rank] = run_create(m->runner, &m->call, how));
    }
    for (int turn = 0; turn < 300 * e->ranks; turn++)
        e->members[turn % e->ranks].outcome = run_advance(runs[turn % e->ranks]);
    for (int rank = 0; rank < e->ranks; rank++) {
        check(e, rank);
        run_destroy(runs[rank]);
    }
    assert_int_equal(e->network->waiting, 0);
}

static void draw_sizes(exchange *e, uint64_t *seed)
{
    const size_t sizes[] = {0, 1, 63, 64, 65, LONGEST - 1};
    for (int from = 0; from < e->ranks; from++)
        for (int to = 0; to < e->ranks; to++) {
            if (e->root != (e->collective == GATHERV ? to : from) &&
                collective_has_root(e->collective))
                continue;
            e->room[from][to] = e->sent[from][to] = sizes[draw(seed) % LENGTH(sizes)];
            if (from != to && draw(seed) % 4 == 0)
                e->room[from][to] = sizes[draw(seed) % LENGTH(sizes)];
        }
}

static void receivers_follow_the_labels(void **state)
{
    uint64_t seed = 1;
    FOR_EACH_PLANNER (a)
        for (int i = 0; a->carrier && i < 40; i++) {
            const int ranks = 2 + i % 8;
            exchange *const e = exchange_create(a->collective, ranks, 1 + i % ranks, draw(&seed));
            method how = method_of(a);
            if (algorithm_takes(a, PARAMETER_SEGMENT))
                how.value[PARAMETER_SEGMENT] = (size_t[]){0, 65, 40}[i % 3];
            describe(e, 0);
            for (int again = 0; again < 2 && algorithm_applies(a, &e->members[0].call.problem);
                 again++) {
                draw_sizes(e, &seed);
                run_and_check(e, &how);
            }
            exchange_free(e);
        }
}

static void long_blocks_go_in_segments(void **state)
{
    exchange *const e = exchange_create(ALLTOALLV, 2, 2, 1);
    method how = method_of(&ALLTOALLV_bruck);
    how.value[PARAMETER_SEGMENT] = 90;
    e->sent[0][1] = e->room[0][1] = LONGEST;
    run_and_check(e, &how);
    assert_int_equal(e->network->longest_message, 90);
    exchange_free(e);
}

/* Each rank sends to so many after it. Returns how many of the calls went in cells. */
static int count_combined(exchange *e, survey *surveys, int calls, int partners, size_t bytes)
{
    const link_model link = {.kind = LINK_TCP};
    int combined = 0;
    for (int from = 0; from < e->ranks; from++)
        for (int distance = 0; distance < e->ranks; distance++) {
            const int to = (from + distance) % e->ranks;
            e->room[from][to] = e->sent[from][to] = distance <= partners || !from ? bytes : 0;
        }
    while (calls--) {
        ASSUME(e->ranks > 0);
        method how[MOST_RANKS] = {0};
        for (int rank = 0; rank < e->ranks; rank++) {
            describe(e, rank);
            how[rank] = survey_choose(&surveys[rank], &e->members[rank].call.problem, &link);
            assert_true(methods_equal(&how[rank], how));
        }
        run_and_check(e, how);
        for (int rank = 0; how->algorithm->carrier && rank < e->ranks; rank++)
            survey_note(&surveys[rank], &e->members[rank].call.problem, &link,
                        runner_traffic(e->members[rank].runner));
        combined += how->algorithm->carrier != NULL;
    }
    return combined;
}

/* The first rank always sends to all, so its own counts would mislead it. */
static void all_ranks_follow_the_pattern(void **state)
{
    exchange *const e = exchange_create(ALLTOALLV, MOST_RANKS, MOST_RANKS, 1);
    survey surveys[MOST_RANKS] = {0};
    assert_int_equal(count_combined(e, surveys, 10, MOST_RANKS, 8), 9);
    assert_int_equal(count_combined(e, surveys, 30, 2, 8), 1);
    assert_in_range(count_combined(e, surveys, 200, MOST_RANKS, 16), 50, 199);
    assert_int_equal(count_combined(e, surveys, 10, MOST_RANKS, 16), 10);
    exchange_free(e);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(receivers_follow_the_labels),
        cmocka_unit_test(long_blocks_go_in_segments),
        cmocka_unit_test(all_ranks_follow_the_pattern),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
