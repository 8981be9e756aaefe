#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static void sizes_are_read_in_each_spelling(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        size_t bytes;
    } sizes[] = {{"0", 0},
                 {"010", 10},
                 {"7B", 7},
                 {"64k", 65536},
                 {"64K", 65536},
                 {"64KB", 65536},
                 {"64KiB", 65536},
                 {"3m", 3 * MiB},
                 {"5G", 5120 * MiB},
                 {"1tib", MiB * MiB},
                 {"18446744073709551615", SIZE_MAX}};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        size_t bytes;
        assert_true(parse_bytes(sizes[i].text, &bytes));
        assert_int_equal(bytes, sizes[i].bytes);
    }
}

static void anything_else_is_refused(void **state)
{
    (void)state;
    static const char *const texts[] = {"",         "k",   "-1",   "+1",    " 1",
                                        "1 ",       "1 k", "1.5k", "0x10",  "1iB",
                                        "1ki",      "1kk", "1P",   "1\xe9", "18446744073709551616",
                                        "16777216T"};
    for (size_t i = 0; i < LENGTH(texts); i++) {
        size_t bytes = 42;
        assert_false(parse_bytes(texts[i], &bytes));
        assert_int_equal(bytes, 42);
    }
}

static void sizes_are_written_short_and_exact(void **state)
{
    (void)state;
    assert_string_equal(format_bytes(0).text, "0");
    assert_string_equal(format_bytes(1025).text, "1025");
    assert_string_equal(format_bytes(1536 * KiB).text, "1536k");
    assert_string_equal(format_bytes(MiB * MiB * KiB).text, "1024T");
    for (unsigned shift = 0; shift < 64; shift++) {
        const size_t sizes[] = {(size_t)1 << shift, SIZE_MAX << shift, SIZE_MAX >> shift};
        for (size_t i = 0, back; i < LENGTH(sizes); i++) {
            assert_true(parse_bytes(format_bytes(sizes[i]).text, &back));
            assert_int_equal(back, sizes[i]);
        }
    }
}

static void a_refusal_grows_until_it_is_full(void **state)
{
    (void)state;
    error_text why;
    assert_false(set_error(&why, "no %s", "such"));
    assert_false(append_error(&why, " %d", 7));
    assert_string_equal(why.text, "no such 7");
    for (int i = 0; i < 3; i++)
        append_error(&why, "%400d", i);
    assert_int_equal(strlen(why.text), sizeof why.text - 1);
}

static void a_complaint_is_one_line(void **state)
{
    (void)state;
    FILE *const file = tmpfile();
    const int saved = dup(STDERR_FILENO);
    dup2(fileno(file), STDERR_FILENO);
    log_line("bad %s", "100%n");
    dup2(saved, STDERR_FILENO);
    close(saved);
    char text[64] = "";
    assert_true(pread(fileno(file), text, sizeof text - 1, 0) > 0);
    assert_string_equal(text, "tutti: bad 100%n\n");
    fclose(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_in_each_spelling),
        cmocka_unit_test(anything_else_is_refused),
        cmocka_unit_test(sizes_are_written_short_and_exact),
        cmocka_unit_test(a_refusal_grows_until_it_is_full),
        cmocka_unit_test(a_complaint_is_one_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
