/* Processor quotas, read from made-up trees of control groups. */
#include "base/quota.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

static char root[64];

static void put(const char *file, const char *text)
{
    char name[256];
    snprintf(name, sizeof name, "%s/%s", root, file);
    for (char *slash = name; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(name, 0700);
    }
    FILE *const stream = fopen(name, "w");
    assert_non_null(stream);
    fputs(text, stream);
    fclose(stream);
}

static cpu_quotas quotas_in(const char *groups)
{
    put("proc/self/cgroup", groups);
    return quotas_read(root);
}

static int make_root(void **state)
{
    (void)state;
    snprintf(root, sizeof root, "/tmp/tutti-quota-XXXXXX");
    return !mkdtemp(root);
}

static int remove_one(const char *name, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(name);
}

static int remove_root(void **state)
{
    (void)state;
    return nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static void no_limit_is_no_quota(void **state)
{
    (void)state;
    assert_int_equal(quotas_read(root).count, 0);
    put("sys/fs/cgroup/cpu.max", "max 100000\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    const cpu_quotas found = quotas_in("nonsense\n\n2:cpu\n1:cpu:/\n0::/\n");
    assert_int_equal(found.count, 0);
    assert_false(quotas_are_exceeded(&found, 1));
}

static void a_container_has_its_group_at_the_top(void **state)
{
    (void)state;
    put("sys/fs/cgroup/cpu.max", "250000 100000\n");
    put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "25000\n");
    put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "50000\n");
    const cpu_quotas unified = quotas_in("0::/\n"), three[] = {unified, unified, unified};
    const cpu_quotas older = quotas_in("3:cpuset:/docker/a\n2:cpu,cpuacct:/docker/a\n");
    assert_true(unified.count == 1 && unified.of[0].millicores == 2500);
    assert_true(older.count == 1 && older.of[0].millicores == 500);
    assert_false(quotas_are_exceeded(three, 2));
    assert_true(quotas_are_exceeded(three, 3));
}

static void each_group_counts_its_own_members(void **state)
{
    (void)state;
    put("sys/fs/cgroup/pod/cpu.max", "200000 100000\n");
    put("sys/fs/cgroup/pod/a/cpu.max", "100000 100000\n");
    put("sys/fs/cgroup/pod/b/cpu.max", "100000 100000\n");
    const cpu_quotas a = quotas_in("0::/pod/a\n"), b = quotas_in("0::/pod/b\n");
    const cpu_quotas c = quotas_in("0::/pod/c\n"), outside = quotas_in("0::/other\n");
    assert_false(quotas_are_exceeded((cpu_quotas[]){a, outside, b}, 3));
    assert_true(quotas_are_exceeded((cpu_quotas[]){a, a}, 2));
    assert_true(quotas_are_exceeded((cpu_quotas[]){a, b, c}, 3));
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, make_root, remove_root)

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(no_limit_is_no_quota),
                                       TEST(a_container_has_its_group_at_the_top),
                                       TEST(each_group_counts_its_own_members)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
