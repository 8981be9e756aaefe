#include "diagnostics/names.h"

#include <stdio.h>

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
