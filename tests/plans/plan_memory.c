#include "check.h"

#include "verify/memory.h"

#include <stdlib.h>

TEST(stretches_agree_with_plain_bytes)
{
    enum { SIZE = 48 };
    unsigned seed = 7;
    for (int trial = 0; trial < 200; trial++) {
        memory m = {0};
        stretch bytes[SIZE] = {{0}};
        for (int write = 0; write < 40; write++) {
            stretch s = {.offset = (size_t)rand_r(&seed) % SIZE, .value = 1 + rand_r(&seed) % 2};
            s.bytes = 1 + (size_t)rand_r(&seed) % smaller(SIZE - s.offset, 12);
            s.origin = s.offset + (size_t)rand_r(&seed) % 2;
            assert_true(memory_write(&m, s));
            for (size_t k = 0; k < s.bytes; k++)
                bytes[s.offset + k] = (stretch){.origin = s.origin + k, .value = s.value};
            for (size_t at = (size_t)write % 3; at < SIZE; at += s.bytes) {
                s = memory_read(&m, at, SIZE - at);
                assert_in_range(s.bytes, 1, SIZE - at);
                for (size_t k = 0; k < s.bytes; k++) {
                    assert_int_equal(s.value, bytes[at + k].value);
                    assert_true(!s.value || s.origin + k == bytes[at + k].origin);
                }
            }
        }
        memory_free(&m);
    }
}

TEST(segments_grow_together)
{
    memory m = {0};
    for (size_t i = 0; i < 1000; i++) {
        const size_t offset = i * 7 % 1000 * MiB * 64;
        assert_true(memory_write(&m, (stretch){offset, MiB * 64, offset, input_of(0), 0}));
    }
    assert_int_equal(m.count, 1);
    memory_free(&m);
}

TEST(terms_tell_groupings_apart)
{
    terms all = {.ranks = 3};
    const term a = input_of(0), b = input_of(1), c = input_of(2);
    const term leftward = term_combine(&all, term_combine(&all, a, b), c);
    assert_int_not_equal(leftward, term_combine(&all, a, term_combine(&all, b, c)));
    for (term t = a; all.count < 1000;)
        t = term_combine(&all, t, c);
    assert_int_equal(leftward, term_combine(&all, term_combine(&all, a, b), c));
    terms_free(&all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stretches_agree_with_plain_bytes),
        cmocka_unit_test(segments_grow_together),
        cmocka_unit_test(terms_tell_groupings_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
