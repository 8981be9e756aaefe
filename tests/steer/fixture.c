#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

const char *file_of(const void *content, size_t length)
{
    static int file = -1;
    static char name[32];
    if (file < 0)
        file = memfd_create("rules", 0);
    if (ftruncate(file, 0) || pwrite(file, content, length, 0) != (ssize_t)length)
        abort();
    snprintf(name, sizeof name, "/proc/self/fd/%d", file);
    return name;
}

const char *text_file(const char *text)
{
    return file_of(text, strlen(text));
}

const char *sample(const char *name)
{
    static char text[4096];
    snprintf(text, sizeof text, "%s/%s", SAMPLES, name);
    FILE *const file = fopen(text, "r");
    if (!file)
        abort();
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

size_t roll(size_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 33) % limit;
}

call call_for(occasion o)
{
    static const reducer sum = {.operation = OP_SUM, .element = ELEMENT_DOUBLE};
    const bool reduces = collective_reduces(o.collective);
    return (call){
        .problem = {.collective = o.collective,
                    .ranks = o.ranks,
                    .bytes = problem_bytes(o.collective, o.block, o.ranks),
                    .unit = reduces ? sizeof(double) : 1,
                    .commutes = true,
                    .placement = o.nodes > 1 ? placement_deal(o.ranks, o.nodes, false) : NULL},
        .reducer = reduces ? &sum : NULL};
}

const node *node_of(occasion o)
{
    static const node usual = {.single_copy = true};
    return o.nodes <= 1 ? &usual : NULL;
}

method_text preferred(const settings *s, occasion o)
{
    const call c = call_for(o);
    const selection found = find_preference(s, &(abilities){.node = node_of(o)}, &c, o.form);
    free((void *)c.problem.placement);
    return found.source == SOURCE_DEFAULT ? (method_text){"default"}
                                          : preference_format(found.preference);
}
