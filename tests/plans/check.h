/* What the tests of plans share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_says(text, part)                                    \
    do {                                                           \
        if (!strstr(text, part))                                   \
            fail_msg("expected \"%s\" in \"%s\"", (part), (text)); \
    } while (0)
