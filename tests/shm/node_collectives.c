/* The node path with threads for ranks. Unlike an MPI job on a small machine, this can pretend
 * that each of many ranks has a core, and so reaches every way of moving data. */
#include "exec/shm/blocking.h"
#include "exec/shm/nonblocking.h"
#include "select/shm.h"
#include "shm/single_copy.h"

#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum { MOST = 72 };

/* ThreadSanitizer knows memory by its address, so a mapping for each rank would hide every race. */
#ifdef __SANITIZE_THREAD__
enum { ONE_MAPPING = true };
#else
enum { ONE_MAPPING = false };
#endif

typedef struct {
    int ranks;
    bool crowded, single_copy;
    size_t most_words;
    int trials;
    step_number first_call;
    bool has_heap, slows_lending;
} setup;

static setup run;
static local_rank local_ranks[MOST];
static pool_ticket ticket, heap_ticket;
static pool *pools[MOST], *heaps[MOST];
static pool_ref cards[MOST];
static pthread_barrier_t meeting;
static atomic_int wrong;

static heap *heap_of(int rank)
{
    static heap all[MOST];
    return &all[ONE_MAPPING ? 0 : rank];
}

static uint32_t draw(uint64_t *seed, uint32_t below)
{
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*seed >> 33) % below;
}

/* Words are maps x -> a * x + b on 16 bits. Composing them shows any change of order. */
static uint32_t compose(uint32_t f, uint32_t g)
{
    return (f >> 16) * (g >> 16) << 16 | (((f >> 16) * g + f) & 0xffff);
}

static void compose_all(void *out, const void *left, const void *right, size_t bytes)
{
    for (size_t i = 0; i < bytes / 4; i++)
        ((uint32_t *)out)[i] = compose(((const uint32_t *)left)[i], ((const uint32_t *)right)[i]);
}

typedef struct {
    collective which;
    int root;
    size_t words;
    bool in_place, nonblocking;
    uint32_t salt;
} trial;

static uint32_t word(const trial *t, int sender, size_t i)
{
    return ((uint32_t)i * 2654435761u + (uint32_t)sender * 40503u + t->salt) | 1u << 16;
}

static bool is_personal(collective c)
{
    return c == SCATTER || c == ALLTOALL || c == ALLTOALLV || c == REDUCE_SCATTER_BLOCK;
}

static bool collects(collective c)
{
    return c == GATHER || c == ALLGATHER || c == ALLTOALL || c == ALLTOALLV;
}

static uint32_t expected(const trial *t, int rank, size_t i)
{
    const size_t at = i % t->words + (is_personal(t->which) ? rank * t->words : 0);
    if (!collective_reduces(t->which))
        return word(t, collects(t->which) ? (int)(i / t->words) : t->root, at);
    uint32_t sum = word(t, 0, at);
    for (int sender = 1; sender < (t->which == SCAN ? rank + 1 : run.ranks); sender++)
        sum = compose(sum, word(t, sender, at));
    return sum;
}

static trial draw_trial(uint64_t *seed)
{
    static const collective kinds[] = {
        BARRIER,   BCAST,    REDUCE,    ALLREDUCE,           GATHER, SCAN, SCATTER,
        ALLGATHER, ALLTOALL, ALLTOALLV, REDUCE_SCATTER_BLOCK};
    trial t = {.which = kinds[draw(seed, LENGTH(kinds))], .salt = draw(seed, 1u << 30)};
    t.root = collective_has_root(t.which) ? (int)draw(seed, run.ranks) : 0;
    t.words = 1 + draw(seed, run.most_words);
    t.words = 1 + (t.words >> (draw(seed, 2) ? 0 : draw(seed, 16)));
    if (run.ranks > 3 && (is_personal(t.which) || collects(t.which)))
        t.words = 1 + t.words / run.ranks * 2;
    t.in_place = draw(seed, 3) == 0 && t.which != SCATTER && t.which != BCAST && t.which != BARRIER;
    t.nonblocking = draw(seed, 4) == 0;
    return t;
}

static void perform(team *members, const trial *t, const call *c, const method *how)
{
    nonblocking_queue all = {0};
    transfer x;
    if (!t->nonblocking) {
        wrong += shm_run(members, c, how) != STATUS_DONE;
        return;
    }
    shm_begin(&x, members, c, how, NONBLOCKING);
    for (nonblocking_add(&all, &x); !nonblocking_advance(&all, true, NULL);)
        sched_yield();
    wrong += transfer_conclude(&x) != STATUS_DONE;
}

static uint32_t *new_words(const pool *directory, int rank, size_t words)
{
    void *const block = directory && 4 * words >= ZERO_COPY_BYTES
                            ? heap_allocate(heap_of(rank), 4 * words, 1, true)
                            : NULL;
    return block ? block : calloc(words, 4);
}

static void free_words(int rank, uint32_t *words)
{
    if (heap_segment_of(heap_of(rank), words))
        heap_free(heap_of(rank), words);
    else
        free(words);
}

/* Each rank's own affair. */
typedef enum { SPACED_OUTPUT, PRIVATE_INPUT, PRIVATE_OUTPUT, NO_QUIRK } quirk;

static void try_one(team *members, const trial *t, quirk own)
{
    static const layout gapped = {.element.size = 4, .extent = 8};
    static const reducer composer = {.kernel = compose_all, .unit = 4};
    const int rank = members->rank;
    const bool spaced = own == SPACED_OUTPUT;
    const size_t n = t->words, step = spaced ? 2 : 1;
    const size_t in_words = n * (is_personal(t->which) ? run.ranks : 1);
    const bool receives =
        t->which != BARRIER && (rank == t->root || (t->which != REDUCE && t->which != GATHER));
    const size_t out_words = receives ? n * (collects(t->which) ? run.ranks : 1) : 0;
    const bool in_place = t->in_place && receives;
    uint32_t *const in = new_words(own == PRIVATE_INPUT ? NULL : heaps[rank], rank, in_words);
    uint32_t *const out = new_words(own == PRIVATE_OUTPUT ? NULL : heaps[rank], rank,
                                    larger(in_words, out_words) * step);
    for (size_t i = 0; i < in_words; i++)
        if (in_place || t->which == BCAST)
            out[(i + (t->which == ALLGATHER || t->which == GATHER ? rank * n : 0)) * step] =
                word(t, rank, i);
        else
            in[i] = word(t, rank, i);

    size_t starts[MOST + 1];
    for (int peer = 0; peer <= run.ranks; peer++)
        starts[peer] = 4 * n * peer;
    const bool listed = t->which == ALLTOALLV, reduces = collective_reduces(t->which);
    const call c = {.problem = {.collective = t->which,
                                .ranks = run.ranks,
                                .rank = rank,
                                .root = t->root,
                                .bytes = listed || t->which == BARRIER ? 0 : 4 * n,
                                .in_starts = listed && !in_place ? starts : NULL,
                                .out_starts = listed ? starts : NULL,
                                .unit = reduces ? 4 : 1,
                                .in_place = in_place},
                    .in = packed_buffer(in),
                    .out = {.base = (char *)out, .layout = spaced ? &gapped : NULL},
                    .reducer = reduces ? &composer : NULL};
    method how;
    if (select_shm(&how, members->node, &c.problem, t->nonblocking ? NONBLOCKING : BLOCKING)) {
        candidate all[MOST_CANDIDATES];
        if (t->salt % 2)
            how = all[t->salt / 2 % rank_shm_candidates(&c.problem, all)].method;
        perform(members, t, &c, &how);
        size_t bad = 0;
        for (size_t i = 0; i < out_words; i++)
            bad += out[i * step] != expected(t, rank, i) || (spaced && out[i * step + 1]);
        if (bad && !wrong++)
            print_error("%s of %zu words, rank %d of %d: %zu wrong\n", collective_name(t->which), n,
                        rank, run.ranks, bad);
    }
    free_words(rank, in);
    free_words(rank, out);
}

static void yield(void)
{
    sched_yield();
}

static team *form_team(node *n, int rank)
{
    int everyone[MOST];
    for (int i = 0; i < run.ranks; i++)
        everyone[i] = i;
    pthread_barrier_wait(&meeting);
    team *members = team_create(n, everyone, run.ranks, rank, 0, &cards[rank]);
    pthread_barrier_wait(&meeting);
    for (int i = 0; i < run.ranks; i++)
        team_connect(members, i, cards[i]);
    /* As if that many calls had been made. */
    for (uint64_t quarter = 1; run.first_call && quarter <= 4; quarter++)
        for (int i = 0; i < 2; i++) {
            channel *const c = i ? &members->blocking : &members->nonblocking;
            c->last_call = (run.first_call - (4 - quarter) * (run.first_call / 4)) << ROUND_BITS;
            channel_forget_old_steps(c);
            channel_end(c);
        }
    pthread_barrier_wait(&meeting);
    return members;
}

/* Two teams share the rank's buffers, and are replaced while others may still be reading. */
static void *rank_main(void *argument)
{
    const int rank = (int)((local_rank *)argument - local_ranks);
    node n = {pools[rank],   local_ranks,         run.single_copy,           run.crowded,
              .poll = yield, .heap = heaps[rank], .always_progresses = true, .string_copy = CRAWLS};
    uint64_t seed = run.ranks, own_seed = 1000 + rank;
    node_open(&n);
    team *teams[] = {form_team(&n, rank), form_team(&n, rank)};
    for (int i = 0; i < run.trials; i++) {
        const trial t = draw_trial(&seed);
        team **members = &teams[draw(&seed, 2)];
        try_one(*members, &t, (quirk)smaller(draw(&own_seed, 4 * run.ranks + 4), NO_QUIRK));
        if (draw(&seed, 40) == 0) {
            team_destroy(*members);
            *members = form_team(&n, rank);
        }
    }
    team_destroy(teams[0]);
    team_destroy(teams[1]);
    node_close(&n);
    return NULL;
}

static bool has_borrowed(const node *n)
{
    return n->lender->lent_bytes + n->lender->idle_bytes > 0;
}

/* The kernel is not allowed to copy, so calls that send no long message have gone through the heap.
 */
static void *rank_of_zero_copy(void *argument)
{
    static const collective kinds[] = {BCAST,   REDUCE,    ALLREDUCE, GATHER,
                                       SCATTER, ALLGATHER, ALLTOALL};
    const int rank = (int)((local_rank *)argument - local_ranks);
    node n = {pools[rank], local_ranks, .poll = yield, .heap = heaps[rank]};
    node_open(&n);
    team *const members = form_team(&n, rank);
    for (size_t i = 0; i < LENGTH(kinds); i++)
        try_one(members, &(trial){kinds[i], .words = run.most_words}, NO_QUIRK);
    wrong += has_borrowed(&n);
    try_one(members, &(trial){ALLGATHER, .words = run.most_words}, rank ? NO_QUIRK : PRIVATE_INPUT);
    wrong += has_borrowed(&n) != (rank == 0);
    team_destroy(members);
    node_close(&n);
    return NULL;
}

static void add_floats(void *out, const void *left, const void *right, size_t bytes)
{
    for (size_t i = 0; i < bytes / 4; i++)
        ((float *)out)[i] = ((const float *)left)[i] + ((const float *)right)[i];
}

static float term(int rank, size_t i)
{
    return (float)(i % 1000 + 1) / (rank % 2 ? -7.0F : 3e3F) + (float)rank;
}

/* Holds up copies through the kernel, or else the slices that two copies share out. */
static void dawdle(const shm_event *e)
{
    if (run.slows_lending ? e->kind == SHM_REMOTE : e->kind == SHM_RELEASE)
        usleep(500);
}

static void *rank_of_sums(void *argument)
{
    static const reducer adder = {.kernel = add_floats, .unit = 4};
    const int rank = (int)((local_rank *)argument - local_ranks);
    node n = {pools[rank], local_ranks, true, .poll = yield};
    node_open(&n);
    team *const members = form_team(&n, rank);
    float *const in = calloc(2 * run.most_words, 4), *const out = in + run.most_words;
    for (size_t i = 0; i < run.most_words; i++)
        in[i] = term(rank, i);
    const call c = {{ALLREDUCE, run.ranks, rank, .bytes = 4 * run.most_words, .unit = 4},
                    packed_buffer(in),
                    packed_buffer(out),
                    .reducer = &adder};
    unsigned ways_seen = 0;
    for (int trial = 0; trial < run.trials; trial++) {
        method how;
        select_shm(&how, &n, &c.problem, BLOCKING);
        memset(out, 0, 4 * run.most_words);
        wrong += shm_run(members, &c, &how) != STATUS_DONE;
        ways_seen |= 1u << members->blocking.latest_steps->lends;
        for (size_t i = 0; i < run.most_words; i++)
            wrong += out[i] != term(0, i) + term(1, i) + term(2, i);
    }
    wrong += ways_seen != 3;
    free(in);
    team_destroy(members);
    node_close(&n);
    return NULL;
}

/* The reader begins only once the sender has made all its calls. */
static void *rank_far_ahead(void *argument)
{
    const int rank = (int)((local_rank *)argument - local_ranks);
    node n = {pools[rank], local_ranks, .poll = yield};
    node_open(&n);
    team *const members = form_team(&n, rank);
    if (rank > 0)
        pthread_barrier_wait(&meeting);
    for (int i = 0; i < run.trials; i++)
        try_one(members, &(trial){BCAST, .words = run.most_words, .salt = 2 * i}, NO_QUIRK);
    if (rank == 0)
        pthread_barrier_wait(&meeting);
    team_destroy(members);
    node_close(&n);
    return NULL;
}

static pool *open_pool(int member, pool *first, size_t share, pool_ticket *of)
{
    pool *const p = !member ? pool_create(ONE_MAPPING ? 1 : run.ranks,
                                          ONE_MAPPING ? share * run.ranks : share, of)
                    : ONE_MAPPING ? first
                                  : pool_join(of, member);
    assert_non_null(p);
    return p;
}

static void run_threads(setup wanted, void *(*rank)(void *))
{
    pthread_t threads[MOST];
    run = wanted;
    pthread_barrier_init(&meeting, NULL, run.ranks);
    for (int i = 0; i < run.ranks; i++) {
        pools[i] = open_pool(i, *pools, POOL_SHARE, &ticket);
        heaps[i] = run.has_heap ? open_pool(i, *heaps, 1, &heap_ticket) : NULL;
        if (heaps[i] && !heap_of(i)->page)
            heap_init(heap_of(i), SIZE_MAX);
        if (heaps[i])
            pool_include_heap(heaps[i], heap_of(i));
        local_ranks[i] = (local_rank){getpid(), {{i % 2, i % 2, i % 6, i}}};
    }
    for (int i = 0; i < run.ranks; i++)
        pthread_create(&threads[i], NULL, rank, &local_ranks[i]);
    for (int i = 0; i < run.ranks; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < (ONE_MAPPING ? 1 : run.ranks); i++) {
        pool_close(pools[i]);
        if (heaps[i])
            pool_close(heaps[i]);
    }
    pthread_barrier_destroy(&meeting);
    assert_int_equal(wrong, 0);
}

static void run_ranks(setup wanted)
{
    run_threads(wanted, rank_main);
}

static void flat_teams(void **state)
{
    (void)state;
    for (int ranks = 1; ranks <= FAN_IN; ranks += 1 + ranks / 5 * 2)
        for (int mode = 0; mode < 4; mode++)
            run_ranks(
                (setup){ranks, mode & 1, mode & 2, (size_t)30000 * ranks, .trials = 300 / ranks});
}

static void outputs_past_the_cache(void **state)
{
    (void)state;
    run_ranks((setup){2, false, true, 2000000, .trials = 40});
}

static void timings_change_no_bits(void **state)
{
    (void)state;
    shm_observer = dawdle;
    for (int slows_lending = 0; slows_lending < 2; slows_lending++)
        run_threads((setup){3, .most_words = 100000, 40, .slows_lending = slows_lending},
                    rank_of_sums);
    shm_observer = NULL;
}

static void senders_get_credit(void **state)
{
    (void)state;
    run_threads((setup){2, .most_words = 2, 12000}, rank_far_ahead);
    run_threads((setup){3, .most_words = 200, 1500}, rank_far_ahead);
    run_threads((setup){2, .most_words = 2000, 200}, rank_far_ahead);
}

static void teams_with_trees(void **state)
{
    (void)state;
    run_ranks((setup){9, false, true, 50000, .trials = 200});
    run_ranks((setup){19, true, false, 20000, .trials = 100});
    run_ranks((setup){MOST, false, true, 12000, .trials = 60});
}

static void buffers_in_the_heap(void **state)
{
    (void)state;
    run_threads((setup){3, .most_words = 100003, .has_heap = true}, rank_of_zero_copy);
    run_ranks((setup){2, false, true, 2000000, .trials = 30, .has_heap = true});
    for (int ranks = 2; ranks <= 9; ranks += ranks - 1)
        run_ranks((setup){ranks, false, ranks == 3, (size_t)20000 * ranks, 400 / ranks,
                          .has_heap = true});
}

static void call_numbers_wrap(void **state)
{
    (void)state;
    run_ranks((setup){3, true, true, 3000, 300, .first_call = (UINT64_MAX >> ROUND_BITS) - 20});
}

static void has_no_races(void **state)
{
    (void)state;
    for (int ranks = 2; ranks <= 9; ranks += ranks - 1)
        run_ranks((setup){ranks, true, ranks == 3, 30000, 900 / ranks, .has_heap = ranks < 9});
}

static void a_little_of_each_way(void **state)
{
    (void)state;
    run_threads((setup){3, .most_words = 100003, .has_heap = true}, rank_of_zero_copy);
    for (int ranks = 2; ranks <= 9; ranks += ranks - 1)
        run_ranks((setup){ranks, true, ranks == 3, 30000, 200 / ranks, .has_heap = ranks == 5});
}

/* Any argument asks for the few tests that suit an emulator. */
int main(int argc, char **argv)
{
    const struct CMUnitTest brief[] = {cmocka_unit_test(a_little_of_each_way),
                                       cmocka_unit_test(senders_get_credit),
                                       cmocka_unit_test(call_numbers_wrap)};
    if (argc > 1)
        return cmocka_run_group_tests(brief, NULL, NULL);
    const struct CMUnitTest watched[] = {cmocka_unit_test(has_no_races)};
    if (ONE_MAPPING)
        return cmocka_run_group_tests(watched, NULL, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flat_teams),
        cmocka_unit_test(outputs_past_the_cache),
        cmocka_unit_test(timings_change_no_bits),
        cmocka_unit_test(senders_get_credit),
        cmocka_unit_test(teams_with_trees),
        cmocka_unit_test(buffers_in_the_heap),
        cmocka_unit_test(call_numbers_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
