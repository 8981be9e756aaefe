/* The copies, at every offset within a line, and at lengths around those where their loops change.
 */
#include "core/kernels/copy.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { LONGEST = 20000, GUARD = 512, UNTOUCHED = 0xee };

static void check(void (*copy)(void *, const void *, size_t))
{
    static const size_t lengths[] = {0,    1,    255,  256,  257,  511,   512,   1023,  1024,
                                     1345, 4096, 4161, 4224, 8192, 12288, 16383, 16448, LONGEST};
    static _Alignas(GUARD) char from[LONGEST + GUARD], to[LONGEST + 3 * GUARD], wanted[sizeof to];
    for (size_t i = 0; i < sizeof from; i++)
        from[i] = (char)hash_bits(i, 7);
    for (size_t i = 0; i < LENGTH(lengths); i++)
        for (size_t offset = 0; offset < line_bytes; offset++) {
            const size_t bytes = lengths[i], all = bytes + 3 * GUARD;
            const char *const source = from + offset * 7 % line_bytes;
            memset(to, UNTOUCHED, all);
            memset(wanted, UNTOUCHED, all);
            memcpy(wanted + GUARD + offset, source, bytes);
            copy(to + GUARD + offset, source, bytes);
            if (memcmp(to, wanted, all) != 0)
                fail_msg("%zu bytes to offset %zu", bytes, offset);
        }
}

static void copies_are_exact(void **state)
{
    (void)state;
    check(copy_by_vectors);
    check(copy_streaming);
    check(copy_shared);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(copies_are_exact)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
