/* Reads links from imitations of /sys. */
#include "check.h"

#include "select/link.h"
#include "select/predict.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static int remove_entry(const char *path, const struct stat *s, int kind, struct FTW *f)
{
    (void)s, (void)kind, (void)f;
    return remove(path);
}

/* Each file is "PATH=CONTENTS", below /sys/class. */
static link_reading read_imitation(const char *const *files)
{
    char root[] = "sys-XXXXXX", path[256];
    assert_non_null(mkdtemp(root));
    for (; *files; files++) {
        const char *const contents = strchr(*files, '=') + 1;
        snprintf(path, sizeof path, "%s/class/%.*s", root, (int)(contents - 1 - *files), *files);
        for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
            *slash = '\0';
            mkdir(path, 0700);
        }
        FILE *const file = fopen(path, "w");
        assert_non_null(file);
        fprintf(file, "%s\n", contents);
        fclose(file);
    }
    const link_reading result = link_read(root);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return result;
}

#define BRIDGE "net/tutti-br/operstate=up", "net/tutti-br/speed=10000"
#define ADAPTER(name, state, speed) \
    "net/" name "/device=", "net/" name "/operstate=" state, "net/" name "/speed=" speed
#define PORT(state) \
    "infiniband/mlx/ports/1/state=" state, "infiniband/mlx/ports/1/rate=200 Gb/sec (4X HDR)"

TEST(the_fastest_working_adapter_counts)
{
    const struct {
        const char *files[12];
        uint64_t megabits;
        bool has_fabric;
        const char *source;
    } cases[] = {
        {{0}, 0, false, ""},
        {{BRIDGE}, 10000, false, "the speed of tutti-br"},
        {{BRIDGE, ADAPTER("tutti0", "up", "1000")}, 1000, false, "the speed of tutti0"},
        {{BRIDGE, ADAPTER("tutti0", "up", "-1")}, 0, false, ""},
        {{ADAPTER("tutti0", "down", "40000"), ADAPTER("tutti1", "up", "25000")},
         25000,
         false,
         "the speed of tutti1"},
        {{BRIDGE, PORT("4: ACTIVE")}, 200000, true, "the rate of infiniband/mlx/ports/1"},
        {{BRIDGE, PORT("1: DOWN")}, 10000, false, "the speed of tutti-br"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        const link_reading read = read_imitation(cases[i].files);
        assert_int_equal(read.facts.bandwidth, cases[i].megabits * 1000000);
        assert_int_equal(read.facts.has_fabric, cases[i].has_fabric);
        assert_string_equal(read.source, cases[i].source);
    }
}

TEST(the_slowest_node_counts_unless_the_user_says_otherwise)
{
    const link_facts fast = {25000000000, 1, 2, .has_fabric = false},
                     slow = {400000000, 1, 2, .has_fabric = false};
    placement *const where = placement_deal(4, 2, false);
    placement_learn(where, link_facts_join(fast, slow));
    assert_int_equal(where->shared_processors, 2);
    assert_int_equal(link_between(where, &(link_model){0}).bandwidth, slow.bandwidth);
    assert_int_equal(link_between(where, &(link_model){.bandwidth = 5}).bandwidth, 5);
    assert_int_equal(link_between(where, &(link_model){.kind = LINK_TCP}).bandwidth, 1000000000);
    placement_learn(where,
                    link_facts_join(fast, (link_facts){100000000000, 2, 2, .has_fabric = true}));
    assert_int_equal(where->shared_processors, 0);
    assert_string_equal(link_format((link_model[]){link_between(where, &(link_model){0})}).text,
                        link_format(&built_in_links[LINK_TCP]).text);
    free(where);
}

TEST(short_calls_pass_a_token_bucket_but_not_a_slow_wire)
{
    placement *const where = placement_deal(4, 4, false);
    for (int is_shaped = 0; is_shaped < 2; is_shaped++) {
        const link_facts slow = {100000000, .is_shaped = is_shaped};
        placement_learn(where, link_facts_join(slow, (link_facts){1000000000, .is_shaped = true}));
        problem x = {BCAST, 4, .bytes = 4 * KiB, .unit = 1, .placement = where};
        const method star = method_of(&BCAST_linear);
        const link_model found = {0}, named = {.bandwidth = slow.bandwidth};
        assert_int_equal(predict(&x, &star, &found) < predict(&x, &star, &named) / 4, is_shaped);
        x.bytes = MiB;
        assert_true(predict(&x, &star, &found) > predict(&x, &star, &named) / 100 * 99);
    }
    free(where);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fastest_working_adapter_counts),
        cmocka_unit_test(the_slowest_node_counts_unless_the_user_says_otherwise),
        cmocka_unit_test(short_calls_pass_a_token_bucket_but_not_a_slow_wire),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
