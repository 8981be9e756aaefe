#include "shm/pool.h"
#include "shm/cross_memory.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <unistd.h>

#include <cmocka.h>

#define SHARE (256 * KiB)

static pool_ticket ticket;
static pool *members[2];

static int open_pool(void **state)
{
    (void)state;
    members[0] = pool_create(LENGTH(members), SHARE, &ticket);
    members[1] = members[0] ? pool_join(&ticket, 1) : NULL;
    return !members[1];
}

/* Fails if the segment outlives its members. */
static int close_pool(void **state)
{
    (void)state;
    struct shmid_ds segment;
    pool_close(members[0]);
    pool_close(members[1]);
    return shmctl(ticket.segment, IPC_STAT, &segment) == 0;
}

static void the_segment_is_private_and_already_marked_for_removal(void **state)
{
    (void)state;
    struct shmid_ds segment;
    assert_int_equal(shmctl(ticket.segment, IPC_STAT, &segment), 0);
    assert_int_equal(segment.shm_perm.mode, SHM_DEST | 0600);
}

static void a_wrong_ticket_is_refused(void **state)
{
    (void)state;
    assert_null(pool_join(&(pool_ticket){ticket.segment, ticket.secret + 1}, 1));
    assert_int_equal(errno, ENOENT);
    assert_null(pool_join(&(pool_ticket){-1, ticket.secret}, 1));
}

static void members_see_each_others_memory_within_and_beyond_their_shares(void **state)
{
    (void)state;
    pool_ref refs[8];
    for (size_t i = 0; i < LENGTH(refs); i++) {
        pool *const owner = members[i % 2];
        refs[i] = pool_allocate(owner, SHARE, i < 2 ? WITHIN_SHARE : MAY_GROW);
        assert_true(refs[i]);
        assert_false(pool_allocate(owner, 1, WITHIN_SHARE));
        memset(pool_address(owner, refs[i]), (int)i + 1, SHARE);
    }
    for (size_t i = 0; i < LENGTH(refs); i++) {
        pool *const reader = members[1 - i % 2];
        assert_int_equal(*(char *)pool_address(reader, refs[i]), i + 1);
        assert_int_equal(*(char *)pool_address(reader, refs[i] + SHARE - 1), i + 1);
    }
}

static void an_impossible_size_fails_and_leaves_the_pool_whole(void **state)
{
    (void)state;
    assert_false(pool_allocate(members[0], SHARE + 1, WITHIN_SHARE));
    assert_false(pool_allocate(members[0], SIZE_MAX / 2, MAY_GROW));
    assert_true(pool_allocate(members[0], SHARE, WITHIN_SHARE));
}

/* Each block is filled with its own mark, so an overlap shows. Returns NULL on a fault. */
static void *churn(void *number)
{
    enum { HELD = 30 };
    unsigned short seed[3] = {*(unsigned char *)number};
    pool *const p = members[0];
    pool_ref refs[HELD] = {0};
    size_t sizes[HELD];
    for (int step = 5000; step >= 0; step--) {
        const int k = step < HELD ? step : (int)(nrand48(seed) % HELD);
        const char mark = (char)(*(char *)number * HELD + k);
        if (refs[k]) {
            const char *const block = pool_address(p, refs[k]);
            for (size_t i = 0; i < sizes[k]; i++)
                if (block[i] != mark)
                    return NULL;
            pool_free(p, refs[k], sizes[k]);
            refs[k] = 0;
        } else if (step >= HELD) {
            sizes[k] = (size_t)nrand48(seed) % 1000;
            refs[k] = pool_allocate(p, sizes[k], WITHIN_SHARE);
            if (!refs[k] || (uintptr_t)pool_address(p, refs[k]) % APART)
                return NULL;
            memset(pool_address(p, refs[k]), mark, sizes[k]);
        }
    }
    return number;
}

static void threads_never_overlap_and_freed_space_joins_up(void **state)
{
    (void)state;
    char numbers[] = {0, 1, 2};
    pthread_t threads[LENGTH(numbers)];
    void *outcomes[LENGTH(numbers)];
    for (size_t i = 0; i < LENGTH(numbers); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn, &numbers[i]), 0);
    for (size_t i = 0; i < LENGTH(numbers); i++)
        pthread_join(threads[i], &outcomes[i]);
    for (size_t i = 0; i < LENGTH(numbers); i++)
        assert_non_null(outcomes[i]);
    assert_true(pool_allocate(members[0], SHARE, WITHIN_SHARE));
}

static void single_copy_moves_bytes_or_says_that_it_failed(void **state)
{
    (void)state;
    char theirs[] = "theirs", mine[sizeof theirs] = "";
    if (!remote_read(getpid(), (uintptr_t)theirs, mine, sizeof theirs) &&
        (errno == EPERM || errno == ENOSYS))
        skip();
    assert_string_equal(mine, "theirs");
    assert_true(remote_write(getpid(), (uintptr_t)theirs, "mine", 5));
    assert_string_equal(theirs, "mine");
    assert_false(remote_read(getpid(), 8, mine, 1));
    assert_false(remote_write(getpid(), 8, mine, 1));
}

#define WITH_POOL(test) cmocka_unit_test_setup_teardown(test, open_pool, close_pool)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_POOL(the_segment_is_private_and_already_marked_for_removal),
        WITH_POOL(a_wrong_ticket_is_refused),
        WITH_POOL(members_see_each_others_memory_within_and_beyond_their_shares),
        WITH_POOL(an_impossible_size_fails_and_leaves_the_pool_whole),
        WITH_POOL(threads_never_overlap_and_freed_space_joins_up),
        cmocka_unit_test(single_copy_moves_bytes_or_says_that_it_failed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
