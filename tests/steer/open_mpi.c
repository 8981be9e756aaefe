/* Open MPI's variables and rules files. The meanings are those of ompi/mca/coll/tuned. */
#include "fixture.h"
#include "select/open_mpi/settings.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static settings s;
static error_text why;

/* Takes names after OMPI_MCA_coll_ and their values, up to a NULL. */
static bool follow(int version, const char *file, const char *const *variables)
{
    clearenv();
    setenv("OMPI_MCA_coll_tuned_use_dynamic_rules", "1", 1);
    setenv("OMPI_MCA_coll_tuned_dynamic_rules_filename", file ? text_file(file) : "", 1);
    for (char name[128]; *variables; variables += 2) {
        snprintf(name, sizeof name, "OMPI_MCA_coll_%s", variables[0]);
        setenv(name, variables[1], 1);
    }
    rulebook_free(&s.book);
    return open_mpi_rules(&(open_mpi){version, look_up_in_environment}, &s.book, &why);
}

#define FOLLOW(version, file, ...) \
    assert_true(follow(version, file, (const char *const[]){__VA_ARGS__, NULL}))

static void variables_force_blocking_calls(void **state)
{
    (void)state;
    FOLLOW(5, NULL, "tuned_bcast_algorithm", "2", "tuned_bcast_algorithm_chain_fanout", "3",
           "tuned_bcast_algorithm_segmentsize", "8192", "tuned_reduce_algorithm", "in-order_binary",
           "tuned_allreduce_algorithm", "nonoverlapping", "tuned_allreduce_algorithm_tree_fanout",
           "3", "tuned_alltoall_algorithm", "4", "tuned_alltoall_algorithm_max_requests", "6",
           "tuned_allgather_algorithm", "neighbor", "tuned_gather_algorithm", "ignore");
    EXPECT("chain:fanout=3,segment=8k", BCAST, 4, 1, 8, BLOCKING);
    EXPECT("default", BCAST, 4, 1, 8, NONBLOCKING);
    EXPECT("default", BCAST, 1, 1, 8, BLOCKING);
    EXPECT("in_order_binary", REDUCE, 4, 1, 8, BLOCKING);
    EXPECT("tree:radix=3", ALLREDUCE, 4, 1, 8, BLOCKING);
    EXPECT("linear_sync:window=6", ALLTOALL, 4, 1, 8, BLOCKING);
    EXPECT("host", ALLGATHER, 4, 1, 8, BLOCKING);
    EXPECT("default", GATHER, 4, 1, 8, BLOCKING);
    FOLLOW(5, NULL, "tuned_bcast_algorithm", "knomial", "tuned_bcast_algorithm_knomial_radix", "8");
    EXPECT("knomial:radix=8", BCAST, 4, 1, 8, BLOCKING);
    FOLLOW(5, NULL, "tuned_bcast_algorithm", "6", "tuned_use_dynamic_rules", "false");
    EXPECT("default", BCAST, 4, 1, 8, BLOCKING);
}

static void portals_variables_need_no_switch(void **state)
{
    (void)state;
    FOLLOW(5, NULL, "tuned_use_dynamic_rules", "0", "portals4_use_binomial_gather_algorithm", "1",
           "portals4_max_msg_size", "4096");
    EXPECT("binomial:on=device", GATHER, 4, 1, 8, NONBLOCKING);
    assert_int_equal(s.book.fragment, 4096);
}

static void the_file_wins_until_version_5_and_tutti_always(void **state)
{
    (void)state;
    FOLLOW(4, sample("open-mpi-1.conf"), "tuned_bcast_algorithm", "1");
    EXPECT("binomial", BCAST, 4, 1, 8, BLOCKING);
    EXPECT("linear", BCAST, 8, 1, 8, BLOCKING);
    FOLLOW(5, sample("open-mpi-1.conf"), "tuned_bcast_algorithm", "1");
    EXPECT("linear", BCAST, 4, 1, 8, BLOCKING);
    s.preferences[BCAST].kind = PREFERENCE_NODE;
    EXPECT("node", BCAST, 4, 1, 8, BLOCKING);
    s.preferences[BCAST].kind = PREFERENCE_NONE;
}

static void each_format_opens(void **state)
{
    (void)state;
    FOLLOW(4, sample("open-mpi-1.conf"), NULL);
    EXPECT("binomial", BCAST, 7, 1, 1023, BLOCKING);
    EXPECT("chain:fanout=3,segment=8k", BCAST, 7, 1, 1024, BLOCKING);
    EXPECT("default", BCAST, 8, 1, 1024, BLOCKING);
    EXPECT("host", ALLGATHER, 4, 1, 16 * KiB, BLOCKING);
    FOLLOW(5, sample("open-mpi-2.conf"), "tuned_alltoall_algorithm_max_requests", "7");
    EXPECT("linear_sync:window=2", ALLTOALL, 2, 1, 256, BLOCKING);
    EXPECT("linear_sync:window=7", ALLTOALL, 2, 1, MiB, BLOCKING);
    FOLLOW(6, sample("open-mpi.json"), NULL);
    EXPECT("pipeline:segment=4k", BCAST, 3, 3, 8, BLOCKING);
    EXPECT("binary", BCAST, 4, 2, 1023, BLOCKING);
    EXPECT("default", BCAST, 4, 1, 1024, BLOCKING); /* the later entry is not looked at */
    EXPECT("chain:fanout=3", BCAST, 4, 1, 2048, BLOCKING);
    EXPECT("linear", BCAST, 5, 1, 8, BLOCKING);
    EXPECT("default", BCAST, 5, 2, 8, BLOCKING);
    EXPECT("linear_sync:window=5", ALLTOALL, 5, 2, 8, BLOCKING);
}

static void all_that_open_mpi_reads_is_read(void **state)
{
    (void)state;
    static const char *const files[] = {
        "1,7,1,2,2,\n0,6,0,0,\n1024,2,3,8192,",
        "collectives: 1\nid=7 (bcast); sizes 1\nranks 2 rules 2\n0 6 0 0 // short\n1024 2 3 8192",
        "{1, {7, 1, {2, 2, {0, 6, 0, 0}, {1024, 2, 3, 8192}}}}",
        "+1 07 1 2 2 0 6 0 0 0x400 2 3 020000",
        "1 7 1 2 2 # 5 5\n-----\n0 - 6 0 0 1024k --2 3 8192B and 9 more",
        "rule-file-version-3 1 7 1 2 2\n0 6 0 0 1\n1024 2 3 8192",
        "1 7 2 2 2 0 6 0 0 1024 2 3 8192 9999999999 1 0 1 0 9999999999",
        ("{\"by\": \"Ren\xe9\", \"collectives\": {\"bcast\": [{\"comm_size_min\": -1, \"rules\": ["
         "{\"msg_size_max\": 8}, {\"alg\": 6, \"msg_size_max\": 1023, \"reqs\": -1},"
         "{\"alg\": 2, \"msg_size_max\": -1, \"faninout\": 3, \"seg_size\": 8192}]}]}}")};
    for (size_t i = 0; i < LENGTH(files); i++) {
        FOLLOW(5, files[i], NULL);
        EXPECT("binomial", BCAST, 4, 1, 1023, BLOCKING);
        EXPECT("chain:fanout=3,segment=8k", BCAST, 4, 1, 1024, BLOCKING);
    }
    EXPECT("default", BCAST, 4, 1, 8, BLOCKING); /* the rule without an algorithm */
}

static void sizes_are_counted_as_open_mpi_counts_them(void **state)
{
    (void)state;
    /* For 4 ranks and blocks of 100 doubles. The scans leave the count out. */
    static const struct {
        collective collective;
        int number;
        size_t bytes;
    } sizes[] = {{ALLGATHER, 0, 3200},
                 {ALLGATHERV, 1, 800},
                 {ALLREDUCE, 2, 800},
                 {ALLTOALL, 3, 3200},
                 {ALLTOALLV, 4, 0},
                 {BARRIER, 6, 0},
                 {BCAST, 7, 800},
                 {EXSCAN, 8, 32},
                 {GATHER, 9, 3200},
                 {REDUCE, 11, 800},
                 {REDUCE_SCATTER, 12, 3200},
                 {REDUCE_SCATTER_BLOCK, 13, 3200},
                 {SCAN, 14, 32},
                 {SCATTER, 15, 3200}};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        char text[128];
        snprintf(text, sizeof text, "1 %d 1 2 3  0 0 0 0  %zu 99 0 0  %zu 0 0 0", sizes[i].number,
                 sizes[i].bytes, sizes[i].bytes + 1);
        FOLLOW(5, text, NULL);
        EXPECT("host", sizes[i].collective, 4, 1, 800, BLOCKING);
    }
}

/* The last key before the first that is too large, or else the first. */
static size_t place_of(const size_t *keys, size_t count, size_t value)
{
    size_t passed = 0;
    while (passed < count && keys[passed] <= value)
        passed++;
    return passed ? passed - 1 : 0;
}

static void classic_keys_may_come_in_any_order(void **state)
{
    (void)state;
    enum { KEYS = 4 };
    for (int trial = 0; trial < 500; trial++) {
        size_t ranks[KEYS], bytes[KEYS][KEYS];
        char text[1024], *end = text + sprintf(text, "1 7 %d", KEYS);
        for (size_t i = 0; i < KEYS; i++) {
            end += sprintf(end, "\n%zu %d", ranks[i] = roll(12), KEYS);
            for (size_t j = 0; j < KEYS; j++)
                end +=
                    sprintf(end, "\n%zu 3 0 %zu", bytes[i][j] = j ? roll(12) : 0, 1 + KEYS * i + j);
        }
        FOLLOW(5, text, NULL);
        for (size_t size = 2; size < 13; size++) {
            const size_t i = place_of(ranks, KEYS, size), block = roll(13);
            char wanted[64];
            snprintf(wanted, sizeof wanted, "pipeline:segment=%zu",
                     1 + KEYS * i + place_of(bytes[i], KEYS, block));
            EXPECT(wanted, BCAST, (int)size, 1, block, BLOCKING);
        }
    }
}

static void a_faulty_file_counts_for_nothing(void **state)
{
    (void)state;
    static const char *const faults[][2] = {
        {"2 7 1 2 1\n0 6 0 0\n", ":3: the file ends where a collective's number should be"},
        {"1 7 1 2 1\n8 6 0 0", ":2: the first message size must be 0"},
        {"1\n\n22 0", ":3: a collective's number must be a number from 0 to 21, not '22'"},
        {"1 7 1 2 1\n0 binomial 0 0", ":2: the file ends where a segment size should be"},
        {"1 7 1 2 1\n0 6 -1 0", ":2: a fan-out cannot be negative"},
        {"tutti-rules 1\n", ":1: these are Tutti's own rules"},
        {"\n{\"collectives\":\n[}", ":3: "},
        {"{}", ": collectives must be an object"},
        {"{\"collectives\": {\"bcast\": [{\"rules\": [{\"alg\": 6}, {\"alg\": 6, \"reqs\": "
         "0.5}]}]}}",
         ": reqs must be a whole number or \"inf\", in rule 2, in entry 1 of bcast"}};
    for (size_t i = 0; i < LENGTH(faults); i++) {
        assert_false(
            follow(4, faults[i][0], (const char *const[]){"tuned_scan_algorithm", "1", NULL}));
        if (!strstr(why.text, faults[i][1]))
            fail_msg("%s", why.text);
        EXPECT("default", BCAST, 4, 1, 8, BLOCKING);
        EXPECT("linear", SCAN, 4, 1, 8, BLOCKING);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variables_force_blocking_calls),
        cmocka_unit_test(portals_variables_need_no_switch),
        cmocka_unit_test(the_file_wins_until_version_5_and_tutti_always),
        cmocka_unit_test(each_format_opens),
        cmocka_unit_test(all_that_open_mpi_reads_is_read),
        cmocka_unit_test(sizes_are_counted_as_open_mpi_counts_them),
        cmocka_unit_test(classic_keys_may_come_in_any_order),
        cmocka_unit_test(a_faulty_file_counts_for_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
