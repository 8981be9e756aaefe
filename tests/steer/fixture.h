/* What the tests of choosing share: files in memory, seeded numbers, and the choice as text. */
#pragma once

#include "select/select.h"

/* The name of a file with this content, until the next call. */
const char *file_of(const void *content, size_t length);
const char *text_file(const char *text);
/* The content of a file in samples/, until the next call. */
const char *sample(const char *name);

/* From 0 to below `limit`. */
size_t roll(size_t limit);

typedef struct {
    collective collective;
    int ranks, nodes;
    size_t block;
    form form;
} occasion;

/* What the settings prefer for such a call, or "default". */
method_text preferred(const settings *s, occasion o);
/* NULL unless its ranks share one. */
const node *node_of(occasion o);
/* The call is on doubles. Free its placement. */
call call_for(occasion o);

/* For cmocka, in a file whose settings are `s`. */
#define EXPECT(wanted, ...) assert_string_equal(preferred(&s, (occasion){__VA_ARGS__}).text, wanted)
