#include "diagnostics/names.h"

#include <stdio.h>
#include <string.h>

enum { MOST_RUNS = 8 };

function_text function_name(collective which, form shape)
{
    const char *const word = collective_name(which);
    function_text name;
    if (shape == NONBLOCKING)
        snprintf(name.text, sizeof name.text, "MPI_I%s", word);
    else
        snprintf(name.text, sizeof name.text, "MPI_%c%s%s", *word - 'a' + 'A', word + 1,
                 shape == PERSISTENT ? "_init" : "");
    return name;
}

void name_ranks(error_text *to, const int *ranks, size_t listed, size_t count)
{
    size_t i = 0;
    append_error(to, count == 1 ? "rank" : "ranks");
    for (int runs = 0; i < listed && runs < MOST_RUNS; runs++, i++) {
        append_error(to, "%s %d", runs ? "," : "", ranks[i]);
        size_t last = i;
        while (last + 1 < listed && ranks[last + 1] == ranks[last] + 1)
            last++;
        if (last > i + 1)
            append_error(to, "-%d", ranks[i = last]);
    }
    if (i < count)
        append_error(to, " and %zu more", count - i);
}

/* Of the printable character that the text begins with; 0 if there is none. */
static size_t character_length(const unsigned char *text)
{
    static const uint32_t least[] = {0, ' ', 0xa0, 0x800, 0x10000};
    const size_t length = *text < 0x80   ? 1
                          : *text < 0xc0 ? 0
                          : *text < 0xe0 ? 2
                          : *text < 0xf0 ? 3
                                         : 4;
    uint32_t code = length == 1 ? *text : *text & 0xffu >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    const bool is_surrogate = code >= 0xd800 && code < 0xe000;
    return code < least[length] || code == 0x7f || code > 0x10ffff || is_surrogate ? 0 : length;
}

void copy_printable(char *to, size_t room, const char *text)
{
    memset(to, 0, room);
    for (size_t at = 0; text[at];) {
        const size_t length = character_length((const unsigned char *)text + at);
        if (at + larger(length, 1) >= room)
            return;
        memcpy(to + at, length ? text + at : "?", larger(length, 1));
        at += larger(length, 1);
    }
}
