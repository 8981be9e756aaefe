/* The point-to-point runner, over a mock transport. */
#include "exec/p2p/run.h"
#include "network.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <ucontext.h>

#include <cmocka.h>

/* The runner allocates through these three, and the mock transport only through malloc. */
static size_t allocations, largest_allocation, fail_allocation;
static bool counting;

static bool refuses(size_t bytes)
{
    if (!counting)
        return false;
    allocations++;
    largest_allocation = larger(largest_allocation, bytes);
    return fail_allocation && !--fail_allocation;
}

#define WRAP(name, parameters, arguments, bytes)                \
    void *__real_##name parameters;                             \
    void *__wrap_##name parameters                              \
    {                                                           \
        return refuses(bytes) ? NULL : __real_##name arguments; \
    }
WRAP(calloc, (size_t n, size_t size), (n, size), n *size)
WRAP(realloc, (void *old, size_t size), (old, size), size)
WRAP(aligned_alloc, (size_t to, size_t size), (to, size), size)

typedef struct {
    int processes;
    network *network;
    runner *runners[MOST_PROCESSES];
    part *parts[MOST_PROCESSES];
    run *runs[MOST_PROCESSES];
} world;

static world world_create(const trial *t, size_t eager_bytes)
{
    world w = {.processes = t->ranks + t->remote_ranks,
               .network = network_create(t->ranks, t->remote_ranks, eager_bytes, t->seed)};
    for (int p = 0; p < w.processes; p++) {
        w.runners[p] = runner_create(&w.network->endpoints[p].transport, w.processes);
        w.parts[p] = part_create(t, p);
    }
    return w;
}

static void world_free(world *w)
{
    for (int p = 0; p < w->processes; p++) {
        runner_destroy(w->runners[p]);
        part_free(w->parts[p]);
    }
    network_free(w->network);
}

static void create_runs(world *w, const method *how)
{
    for (int p = 0; p < w->processes; p++)
        assert_non_null(w->runs[p] = run_create(w->runners[p], &w->parts[p]->call, how));
}

static void destroy_runs(world *w)
{
    for (int p = 0; p < w->processes; p++)
        run_destroy(w->runs[p]);
}

/* Ranks take turns at random. Returns how many ended with a failure or a wrong result. */
static int play(world *w)
{
    bool started[MOST_PROCESSES] = {0}, ended[MOST_PROCESSES] = {0};
    int left = w->processes, wrong = 0;
    for (int turn = 0; left && turn < 10000000; turn++) {
        const int p = (int)(draw(&w->network->seed) % w->processes);
        if (ended[p])
            continue;
        if (!started[p])
            part_reset(w->parts[p]);
        const status s = started[p] ? run_advance(w->runs[p]) : run_start(w->runs[p]);
        started[p] = true;
        if (s == STATUS_PENDING)
            continue;
        ended[p] = true;
        left--;
        wrong += s != STATUS_DONE || !part_is_right(w->parts[p]);
        for (int q = 0; w->parts[p]->call.problem.collective == BARRIER && q < w->processes; q++)
            wrong +=
                !started[q] && (!w->network->groups.remote_ranks ||
                                (p < w->network->groups.ranks) != (q < w->network->groups.ranks));
    }
    return wrong + left;
}

/* A rank that plays a script blocks, so each gets a stack of its own. */
static struct {
    world *world;
    script *scripts[MOST_PROCESSES]; /* a rank with none runs step by step */
    status outcomes[MOST_PROCESSES];
    ucontext_t director, ranks[MOST_PROCESSES];
    int current;
} theatre;
static size_t scripts_written;

static void give_way(network *n)
{
    swapcontext(&theatre.ranks[theatre.current], &theatre.director);
}

static void act(void)
{
    const int p = theatre.current;
    world *const w = theatre.world;
    const call *const c = &w->parts[p]->call;
    status s = theatre.scripts[p] ? runner_play(w->runners[p], theatre.scripts[p], c->in.base,
                                                c->out.base, c->reducer)
                                  : run_start(w->runs[p]);
    for (; s == STATUS_PENDING; s = run_advance(w->runs[p]))
        give_way(w->network);
    theatre.outcomes[p] = s;
}

/* As play(), but with scripts wherever there can be one. */
static int play_scripts(world *w, const method *how)
{
    static char stacks[MOST_PROCESSES][128 * KiB];
    theatre.world = w;
    w->network->give_way = give_way;
    for (volatile int p = 0; p < w->processes; p++) {
        const call *const c = &w->parts[p]->call;
        const bool packed = buffer_is_packed(&c->in) && buffer_is_packed(&c->out);
        part_reset(w->parts[p]);
        theatre.scripts[p] = packed ? script_write(&c->problem, how) : NULL;
        scripts_written += theatre.scripts[p] != NULL;
        theatre.outcomes[p] = STATUS_PENDING;
        getcontext(&theatre.ranks[p]);
        theatre.ranks[p].uc_stack = (stack_t){.ss_sp = stacks[p], .ss_size = sizeof stacks[p]};
        theatre.ranks[p].uc_link = &theatre.director;
        makecontext(&theatre.ranks[p], act, 0);
    }
    for (volatile int turn = 0, left = w->processes; left && turn < 1000000; turn++) {
        theatre.current = (int)(draw(&w->network->seed) % w->processes);
        if (theatre.outcomes[theatre.current] != STATUS_PENDING)
            continue;
        swapcontext(&theatre.director, &theatre.ranks[theatre.current]);
        left -= theatre.outcomes[theatre.current] != STATUS_PENDING;
    }
    int wrong = 0;
    for (int p = 0; p < w->processes; p++) {
        wrong += theatre.outcomes[p] != STATUS_DONE || !part_is_right(w->parts[p]);
        free(theatre.scripts[p]);
    }
    return wrong;
}

static void check(const trial *t, const method *how, size_t eager_bytes)
{
    world w = world_create(t, eager_bytes);
    create_runs(&w, how);
    for (int again = 0; again < 2; again++)
        if ((again && w.processes < 16 ? play_scripts(&w, how) : play(&w)) || w.network->waiting)
            fail_msg("%s %s: %d+%d ranks, root %d, %zu bytes, in place %d, reduction %d",
                     collective_name(t->collective), method_format(how).text, t->ranks,
                     t->remote_ranks, t->root, t->bytes, t->in_place, t->reduction);
    destroy_runs(&w);
    world_free(&w);
}

static void every_algorithm_is_right(void **state)
{
    uint64_t seed = 1;
    FOR_EACH_PLANNER (a) {
        int ran = 0;
        scripts_written = 0;
        for (int i = 0; i < 150; i++) {
            const int ranks = i < 147 ? 1 + i % 9 : 64 + 3 * (i - 147);
            trial t = random_trial(a->collective, ranks, i % 50 == 1 ? 100000 : 300, &seed);
            t.reduction = collective_reduces(a->collective) && draw(&seed) % 2;
            if (a->between_groups) {
                t.remote_ranks = 1 + (int)(draw(&seed) % (ranks < 64 ? 5 : 2));
                t.in_place = false;
            }
            const problem x = trial_problem(&t, 0);
            if (!algorithm_applies(a, &x))
                continue;
            const method how = random_method(a, t.bytes, &seed);
            check(&t, &how, draw(&seed) % 2 ? 0 : 100);
            ran++;
        }
        assert_true(ran > 0 && (scripts_written > 0) == !a->carrier);
    }
}

static method parsed(collective which, const char *text)
{
    method how;
    error_text why;
    assert_true(method_parse(which, text, &how, &why));
    return how;
}

static void a_long_plan_takes_little_memory_and_overlaps(void **state)
{
    for (collective which = BCAST; which <= REDUCE; which++) {
        const trial t = {.collective = which, .ranks = 3, .bytes = 4 * MiB, .gaps = 0xC};
        const method how = parsed(which, "pipeline:segment=128");
        world w = world_create(&t, 0);
        largest_allocation = 0;
        counting = true;
        create_runs(&w, &how);
        assert_int_equal(play(&w), 0);
        counting = false;
        assert_in_range(largest_allocation, 1, 128 * KiB);
        assert_in_range(w.network->most_requests, 8, 64);
        destroy_runs(&w);
        world_free(&w);
    }
}

static void share_processors(world *w, placement *where)
{
    where->shared_processors = 1;
    where->bandwidth = 1000000;
    for (int p = 0; p < w->processes; p++)
        w->parts[p]->call.problem.placement = where;
}

static void paced_plans_end(void **state)
{
    uint64_t seed = 1;
    placement *const where = placement_deal(4, 3, false);
    FOR_EACH_PLANNER (a) {
        const bool is_direct = a->collective == ALLTOALL || a->collective == GATHER;
        const trial t = {.collective = a->collective,
                         .ranks = 4,
                         .bytes = (is_direct ? 64 : 512) * KiB,
                         .seed = seed};
        problem x = trial_problem(&t, 0);
        x.placement = where;
        if (a->between_groups || traits_of(a->collective)->uneven || !algorithm_applies(a, &x) ||
            (has_rank_blocks(a->collective) && !is_direct))
            continue;
        const method how = random_method(a, t.bytes, &seed);
        world w = world_create(&t, SIZE_MAX);
        share_processors(&w, where);
        create_runs(&w, &how);
        if (play(&w) || w.network->waiting)
            fail_msg("%s %s", collective_name(t.collective), method_format(&how).text);
        destroy_runs(&w);
        world_free(&w);
    }
    free(where);
}

static void a_paced_sender_keeps_two_messages_ahead(void **state)
{
    placement *const where = placement_deal(2, 2, false);
    const method how = parsed(BCAST, "pipeline:segment=16k");
    for (int is_paced = 0; is_paced < 2; is_paced++) {
        world w = world_create(&(trial){.collective = BCAST, .ranks = 2, .bytes = MiB}, SIZE_MAX);
        if (is_paced)
            share_processors(&w, where);
        create_runs(&w, &how);
        assert_int_equal(run_start(w.runs[0]), is_paced ? STATUS_PENDING : STATUS_DONE);
        assert_int_equal(w.network->most_waiting, is_paced ? 2 : 64);
        for (status s = run_start(w.runs[1]); s == STATUS_PENDING; s = run_advance(w.runs[1]))
            run_advance(w.runs[0]);
        while (run_advance(w.runs[0]) == STATUS_PENDING)
            continue;
        destroy_runs(&w);
        world_free(&w);
    }
    free(where);
}

static void a_labelled_block_waits_for_each_segment(void **state)
{
    placement *const where = placement_deal(2, 2, false);
    const method how = parsed(ALLTOALLV, "bruck:segment=16k");
    size_t most_waiting[2];
    for (int is_paced = 0; is_paced < 2; is_paced++) {
        const trial t = {.collective = ALLTOALLV, .ranks = 2, .bytes = 256 * KiB, .seed = 1};
        world w = world_create(&t, SIZE_MAX);
        if (is_paced)
            share_processors(&w, where);
        create_runs(&w, &how);
        assert_int_equal(play(&w), 0);
        most_waiting[is_paced] = w.network->most_waiting;
        destroy_runs(&w);
        world_free(&w);
    }
    assert_in_range(most_waiting[true], 1, 6);
    assert_in_range(most_waiting[false], 7, 64);
    free(where);
}

static void the_runner_cuts_what_is_shorter_than_an_element(void **state)
{
    method how = parsed(ALLREDUCE, "exchange:radix=2");
    how.value[PARAMETER_SEGMENT] = 3;
    for (int ranks = 2; ranks <= 5; ranks++) {
        const trial t = {ALLREDUCE, ranks, .bytes = 64, .reduction = CHAIN_OF_MAPS, .gaps = 6};
        world w = world_create(&t, 0);
        create_runs(&w, &how);
        assert_int_equal(play(&w), 0);
        assert_int_equal(w.network->longest_message, 3);
        destroy_runs(&w);
        world_free(&w);
    }
}

static void a_repeated_call_allocates_nothing(void **state)
{
    for (size_t bytes = 8; bytes <= MiB; bytes *= 128 * KiB) {
        const trial t = {.collective = ALLREDUCE, .ranks = 5, .bytes = bytes, .gaps = 3};
        const method how = parsed(ALLREDUCE, "tree");
        world w = world_create(&t, 0);
        allocations = 0;
        for (int i = 0; i < 10; i++) {
            w.network->seed = 1;
            counting = i > 0;
            create_runs(&w, &how);
            assert_int_equal(play(&w), 0);
            destroy_runs(&w);
        }
        counting = false;
        assert_int_equal(allocations, 0);
        world_free(&w);
    }
}

/* More kinds of call than the cache holds, all started before any peer starts one. */
static void many_runs_share_a_runner(void **state)
{
    enum { RANKS = 4, RUNS = 300 };
    static part *parts[RANKS][RUNS];
    static run *runs[RANKS][RUNS];
    world w = world_create(&(trial){.ranks = RANKS}, 16);
    for (int p = 0; p < RANKS; p++) {
        for (int i = 0; i < RUNS; i++) {
            uint64_t seed = i % 70;
            const collective which = (collective[]){BCAST, REDUCE, GATHER}[i % 3];
            const trial t = random_trial(which, RANKS, 40, &seed);
            const method how = parsed(which, i % 2 ? "binomial" : "linear");
            parts[p][i] = part_create(&t, p);
            runs[p][i] = run_create(w.runners[p], &parts[p][i]->call, &how);
            run_start(runs[p][i]);
        }
    }
    for (int turn = 0; turn < 100 * RUNS; turn++)
        run_advance(runs[turn % RANKS][RUNS - 1]);
    for (int p = 0; p < RANKS; p++) {
        for (int i = 0; i < RUNS; i++) {
            assert_int_equal(run_status(runs[p][i]), STATUS_DONE);
            assert_true(part_is_right(parts[p][i]));
            run_destroy(runs[p][i]);
            part_free(parts[p][i]);
        }
    }
    world_free(&w);
}

static void a_sender_that_runs_ahead_is_held_back(void **state)
{
    world w = world_create(&(trial){.collective = BCAST, .ranks = 2, .bytes = 8}, 100);
    const method how = parsed(BCAST, "linear");
    create_runs(&w, &how);
    int ahead = 0;
    while (ahead < 10000 && run_start(w.runs[0]) == STATUS_DONE)
        ahead++;
    assert_int_equal(ahead, MESSAGES_PER_CONFIRMATION - 1);
    for (int i = 0; i <= ahead; i++)
        for (status s = run_start(w.runs[1]); s != STATUS_DONE;)
            s = run_advance(w.runs[1]);
    while (run_advance(w.runs[0]) != STATUS_DONE)
        continue;
    destroy_runs(&w);
    world_free(&w);
}

static void a_failed_message_fails_only_its_run(void **state)
{
    world w = world_create(&(trial){.collective = GATHER, .ranks = 4, .bytes = 8}, 0);
    const method how = parsed(GATHER, "linear");
    create_runs(&w, &how);
    w.network->fail_message = 2;
    assert_int_equal(play(&w), 1);
    assert_int_equal(run_advance(w.runs[0]), STATUS_TRANSPORT_FAILED);
    assert_int_equal(play(&w), 0);
    destroy_runs(&w);
    world_free(&w);
}

static void a_failed_post_breaks_the_runner(void **state)
{
    world w = world_create(&(trial){.collective = GATHER, .ranks = 4, .bytes = 8, .gaps = 2}, 0);
    const method how = parsed(GATHER, "linear");
    create_runs(&w, &how);
    w.network->fail_post = 3;
    assert_int_equal(run_start(w.runs[0]), STATUS_TRANSPORT_FAILED);
    assert_int_equal(w.network->abandoned, 2);
    assert_int_equal(run_start(w.runs[0]), STATUS_TRANSPORT_FAILED);
    destroy_runs(&w);
    world_free(&w);
}

static void a_script_fails_as_a_run_does(void **state)
{
    world w = world_create(&(trial){.collective = GATHER, .ranks = 4, .bytes = 8}, 100);
    const method how = parsed(GATHER, "linear");
    create_runs(&w, &how);
    w.network->fail_message = 2;
    assert_int_equal(play_scripts(&w, &how), 1);
    assert_int_equal(theatre.outcomes[0], STATUS_TRANSPORT_FAILED);
    assert_int_equal(play_scripts(&w, &how), 0);

    const call *const c = &w.parts[0]->call;
    script *const s = script_write(&c->problem, &how);
    w.network->fail_post = 2;
    for (int again = 0; again < 2; again++)
        assert_int_equal(runner_play(w.runners[0], s, c->in.base, c->out.base, NULL),
                         STATUS_TRANSPORT_FAILED);
    assert_int_equal(w.network->abandoned, 1);
    free(s);
    destroy_runs(&w);
    world_free(&w);
}

/* Rank 0 receives first from rank 1 and sends first to rank 7, and both are late. */
static void a_late_peer_holds_up_only_its_own_place_in_the_window(void **state)
{
    world w = world_create(&(trial){.collective = ALLTOALL, .ranks = 8, .bytes = 8}, 0);
    const method how = parsed(ALLTOALL, "linear_sync:window=2"), open = parsed(ALLTOALL, "linear");
    create_runs(&w, &open);
    run_destroy(w.runs[0]);
    run_start(w.runs[0] = run_create(w.runners[0], &w.parts[0]->call, &how));
    assert_int_equal(w.network->requests, 4);
    for (int p = 2; p < 7; p++)
        run_start(w.runs[p]);
    for (int turn = 0; turn < 100; turn++)
        run_advance(w.runs[0]);
    for (int p = 2; p < 7; p++)
        assert_true(!w.network->unmatched[0][p] && !w.network->unmatched[p][0]);
    run_start(w.runs[1]);
    run_start(w.runs[7]);
    for (int turn = 0; turn < 1000; turn++)
        run_advance(w.runs[turn % w.processes]);
    assert_true(part_is_right(w.parts[0]));
    destroy_runs(&w);
    world_free(&w);
}

static void every_allocation_may_fail(void **state)
{
    const trial t = {.collective = REDUCE, .ranks = 12, .bytes = 16, .gaps = 3};
    const method how = parsed(REDUCE, "linear");
    int failures = 0;
    for (bool failed = true; failed; failures += failed) {
        world w = world_create(&t, 0);
        fail_allocation = failures + 1;
        counting = true;
        run *const x = run_create(w.runners[0], &w.parts[0]->call, &how);
        const status s = x ? run_start(x) : STATUS_NO_MEMORY;
        counting = false;
        failed = !fail_allocation;
        assert_int_equal(s, failed ? STATUS_NO_MEMORY : STATUS_PENDING);
        if (x && !failed) {
            for (int p = 1; p < w.processes; p++)
                run_start(w.runs[p] = run_create(w.runners[p], &w.parts[p]->call, &how));
            w.runs[0] = x;
            for (int turn = 0; turn < 1000; turn++)
                run_advance(w.runs[turn % w.processes]);
            assert_true(part_is_right(w.parts[0]));
            destroy_runs(&w);
        } else if (x) {
            run_destroy(x);
        }
        world_free(&w);
    }
    assert_true(failures > 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_algorithm_is_right),
        cmocka_unit_test(a_long_plan_takes_little_memory_and_overlaps),
        cmocka_unit_test(paced_plans_end),
        cmocka_unit_test(a_paced_sender_keeps_two_messages_ahead),
        cmocka_unit_test(a_labelled_block_waits_for_each_segment),
        cmocka_unit_test(the_runner_cuts_what_is_shorter_than_an_element),
        cmocka_unit_test(a_repeated_call_allocates_nothing),
        cmocka_unit_test(many_runs_share_a_runner),
        cmocka_unit_test(a_sender_that_runs_ahead_is_held_back),
        cmocka_unit_test(a_failed_message_fails_only_its_run),
        cmocka_unit_test(a_failed_post_breaks_the_runner),
        cmocka_unit_test(a_script_fails_as_a_run_does),
        cmocka_unit_test(a_late_peer_holds_up_only_its_own_place_in_the_window),
        cmocka_unit_test(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
