/* malloc and its kin, with libtutti-allocator.so preloaded. An argument names the tests to run. */
#include "base/basics.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

/* NOLINTBEGIN(*unix.Malloc,*NonNullParamChecker,*NullDereference,*suspicious-realloc-usage): a
 * failed assertion does not return */

enum { THREADS = 3, BLOCKS = 24, STEPS = 4000, SAMPLE_STEP = 1021 };

static bool is_shared(const void *block)
{
    char line[512];
    bool found = false;
    FILE *const maps = fopen("/proc/self/maps", "r");
    for (uintptr_t from, to; fgets(line, sizeof line, maps);)
        if (sscanf(line, "%lx-%lx", &from, &to) == 2 && (uintptr_t)block - from < to - from)
            found = strstr(line, "/SYSV");
    fclose(maps);
    return found;
}

/* Of the range. It may have been freed. */
static size_t resident_bytes(uintptr_t start, size_t bytes)
{
    const size_t page = (size_t)getpagesize();
    size_t count = 0;
    for (uintptr_t at = round_up(start, page); at + page <= start + bytes; at += page) {
        unsigned char is_there = 0;
        mincore((void *)at, page, &is_there);
        count += is_there & 1;
    }
    return count * page;
}

static bool holds(const char *block, size_t bytes, char value)
{
    for (size_t i = 0; i < bytes; i += SAMPLE_STEP)
        if (block[i] != value)
            return false;
    return true;
}

static void put(char *block, size_t bytes, char value)
{
    for (size_t i = 0; i < bytes; i += SAMPLE_STEP)
        block[i] = value;
}

static void long_blocks_keep_to_the_heap(void **state)
{
    (void)state;
    void *aligned = NULL;
    assert_int_equal(posix_memalign(&aligned, 2 * MiB, MiB), 0);
    assert_int_equal((uintptr_t)aligned % (2 * MiB), 0);
    void *const blocks[] = {malloc(64 * KiB),
                            calloc(KiB, KiB),
                            realloc(malloc(9), MiB),
                            reallocarray(NULL, 8, MiB),
                            aligned_alloc(256, MiB),
                            memalign(8192, MiB),
                            valloc(MiB),
                            aligned};
    for (size_t i = 0; i < LENGTH(blocks); i++) {
        assert_true(is_shared(blocks[i]));
        free(blocks[i]);
    }
    void *const short_block = malloc(32 * KiB);
    assert_false(is_shared(short_block));
    free(short_block);
}

/* Returns NULL if all is well. */
static void *churn(void *number)
{
    unsigned short seed[3] = {(unsigned short)(uintptr_t)number};
    struct {
        char *start, value;
        size_t bytes;
    } all[BLOCKS] = {0};
    bool is_right = true;
    for (int step = 0; step < STEPS && is_right; step++) {
        const size_t i = (size_t)nrand48(seed) % BLOCKS, how = (size_t)nrand48(seed) % 5;
        const size_t bytes = 1 + (size_t)nrand48(seed) % (16 * KiB << nrand48(seed) % 9);
        const size_t alignment = how == 0 ? (size_t)8 << nrand48(seed) % 16 : 16;
        is_right = holds(all[i].start, all[i].bytes, all[i].value);
        if (how < 3)
            free(all[i].start);
        char *const block = how == 0   ? memalign(alignment, bytes)
                            : how == 1 ? malloc(bytes)
                            : how == 2 ? calloc(1, bytes)
                                       : realloc(all[i].start, bytes);
        is_right &=
            (uintptr_t)block % alignment == 0 && malloc_usable_size(block) >= bytes &&
            (how < 2 || (how == 2 ? holds(block, bytes, 0)
                                  : holds(block, smaller(bytes, all[i].bytes), all[i].value)));
        all[i].start = block;
        all[i].bytes = malloc_usable_size(block);
        put(block, all[i].bytes, all[i].value = (char)(nrand48(seed) | 1));
    }
    for (size_t i = 0; i < BLOCKS; i++)
        free(all[i].start);
    return is_right ? NULL : "wrong";
}

static void blocks_keep_their_bytes_among_threads(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, churn, (void *)i);
    for (size_t i = 0; i < THREADS; i++) {
        void *fault;
        pthread_join(threads[i], &fault);
        assert_null(fault);
    }
}

static void impossible_requests_fail(void **state)
{
    (void)state;
    volatile size_t far_too_much = SIZE_MAX / 2;
    char *const block = memset(malloc(MiB), 7, MiB);
    assert_null(malloc(far_too_much));
    assert_int_equal(errno, ENOMEM);
    assert_null(calloc(far_too_much, 4));
    assert_int_equal(posix_memalign(&(void *){0}, 24, MiB), EINVAL);
    char *volatile same = block; /* the compiler takes it for freed */
    assert_null(realloc(same, far_too_much));
    assert_null(reallocarray(same, far_too_much, 4));
    assert_true(holds(block, MiB, 7));
    free(block);
}

static void freed_memory_goes_back(void **state)
{
    (void)state;
    uintptr_t blocks[100];
    size_t left = 0;
    for (size_t i = 0; i < LENGTH(blocks); i++)
        blocks[i] = (uintptr_t)memset(malloc(MiB), 1, MiB);
    for (size_t i = 0; i < LENGTH(blocks); i++)
        free((void *)blocks[i]);
    for (size_t i = 0; i < LENGTH(blocks); i++)
        left += resident_bytes(blocks[i], MiB);
    assert_in_range(left, 0, 20 * MiB);

    volatile const uintptr_t huge = (uintptr_t)memset(malloc(40 * MiB), 1, 40 * MiB);
    free((void *)huge);
    assert_int_equal(resident_bytes(huge, 40 * MiB), 0);
}

static void a_temporary_finds_its_pages_again(void **state)
{
    (void)state;
    struct rusage before, after;
    for (int i = 0; i < 50; i++) {
        if (i == 10)
            getrusage(RUSAGE_SELF, &before);
        free(memset(malloc(4 * MiB), 1, 4 * MiB));
    }
    getrusage(RUSAGE_SELF, &after);
    assert_in_range(after.ru_minflt - before.ru_minflt, 0, 40);
}

static void a_huge_temporary_stays_only_beside_as_much_in_use(void **state)
{
    (void)state;
    const size_t bytes = 70 * MiB;
    void *const operands = malloc(2 * bytes);
    volatile uintptr_t temporary;
    for (int i = 0; i < 2; i++) {
        temporary = (uintptr_t)memset(malloc(bytes), 1, bytes);
        free((void *)temporary);
        assert_int_equal(resident_bytes(temporary, bytes) > bytes - MiB, i == 1);
    }
    free(operands);
    assert_in_range(resident_bytes(temporary, bytes), 0, 20 * MiB);
}

static bool child_succeeds(pid_t child)
{
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

static void untouched_pages_stay_so(void **state)
{
    (void)state;
    const size_t bytes = 200 * MiB;
    char *sparse = calloc(1, bytes);
    const uintptr_t first = (uintptr_t)sparse;
    sparse[0] = sparse[bytes - 1] = 1;
    const pid_t child = fork();
    if (!child)
        _exit(!(sparse[0] == 1 && !sparse[bytes / 2] && sparse[bytes - 1] == 1));
    assert_true(child_succeeds(child));
    assert_in_range(resident_bytes(first, bytes), 0, 24 * MiB);

    sparse = realloc(sparse, 5 * bytes);
    assert_int_not_equal((uintptr_t)sparse, first);
    assert_in_range(resident_bytes((uintptr_t)sparse, bytes), 0, 24 * MiB);
    assert_true(sparse[0] == 1 && !sparse[bytes / 2] && sparse[bytes - 1] == 1);
    free(sparse);
}

static char *written_by_handlers;

static void write_before_fork(void)
{
    free(malloc(MiB));
    if (written_by_handlers)
        written_by_handlers[0] = 'b';
}

static void write_in_child(void)
{
    if (written_by_handlers)
        written_by_handlers[1] = 'c';
}

static bool uses_its_own_copy(char *block)
{
    bool is_right = holds(block, MiB, 1) && !strcmp(written_by_handlers, "bc");
    put(block, MiB, 3);
    const pid_t grandchild = fork();
    if (!grandchild)
        _exit(!holds(block, MiB, 3));
    is_right &= child_succeeds(grandchild) && holds(block = realloc(block, 9 * MiB), MiB, 3);
    free(block);
    return is_right && !churn(NULL);
}

static void child_and_parent_keep_apart(void **state)
{
    (void)state;
    int go[2] = {0};
    char *const block = memset(malloc(MiB), 1, MiB), *const guarded = memalign(64 * KiB, MiB);
    written_by_handlers = calloc(1, MiB);
    guarded[0] = 1;
    assert_false(mprotect(guarded, 64 * KiB, PROT_NONE) || pipe(go));
    const pid_t child = fork();
    if (!child)
        _exit(!(read(go[0], &(char){0}, 1) == 1 && uses_its_own_copy(block)));
    put(block, MiB, 2);
    assert_int_equal(write(go[1], "", 1), 1);
    assert_true(child_succeeds(child));
    assert_true(holds(block, MiB, 2) && is_shared(block));
    assert_string_equal(written_by_handlers, "b");
    mprotect(guarded, 64 * KiB, PROT_READ | PROT_WRITE);
    free(guarded);
    free(block);
    free(written_by_handlers);
    written_by_handlers = NULL;
}

static void a_heap_that_cannot_grow_gives_way(void **state)
{
    (void)state;
    struct rlimit usual;
    char *block = memset(malloc(MiB), 5, MiB);
    getrlimit(RLIMIT_AS, &usual);
    assert_false(setrlimit(RLIMIT_AS, &(struct rlimit){MiB * MiB, usual.rlim_max}));
    block = realloc(block, 1500 * MiB);
    setrlimit(RLIMIT_AS, &usual);
    assert_true(block && !is_shared(block) && holds(block, MiB, 5));
    free(block);
}

/* NOLINTEND(*unix.Malloc,*NonNullParamChecker,*NullDereference,*suspicious-realloc-usage) */

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_blocks_keep_to_the_heap),
        cmocka_unit_test(blocks_keep_their_bytes_among_threads),
        cmocka_unit_test(impossible_requests_fail),
        cmocka_unit_test(freed_memory_goes_back),
        cmocka_unit_test(a_temporary_finds_its_pages_again),
        cmocka_unit_test(a_huge_temporary_stays_only_beside_as_much_in_use),
        cmocka_unit_test(untouched_pages_stay_so),
        cmocka_unit_test(child_and_parent_keep_apart),
        cmocka_unit_test(a_heap_that_cannot_grow_gives_way),
    };
    pthread_atfork(write_before_fork, NULL, write_in_child);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
