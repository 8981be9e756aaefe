#include "verify/memory.h"

#include "base/array.h"

#include <stdlib.h>
#include <string.h>

static size_t end_of(const stretch *s)
{
    return s->offset + s->bytes;
}

static size_t first_ending_after(const memory *m, size_t offset)
{
    size_t low = 0;
    for (size_t end = m->count; low < end;) {
        const size_t middle = low + (end - low) / 2;
        if (end_of(&m->stretches[middle]) <= offset)
            low = middle + 1;
        else
            end = middle;
    }
    return low;
}

static stretch cut(stretch s, size_t offset, size_t end)
{
    s.origin += offset - s.offset;
    s.offset = offset;
    s.bytes = end - offset;
    return s;
}

stretch memory_read(const memory *m, size_t offset, size_t bytes)
{
    const size_t i = first_ending_after(m, offset);
    if (i == m->count)
        return (stretch){.offset = offset, .bytes = bytes};
    const stretch *s = &m->stretches[i];
    if (s->offset > offset)
        return (stretch){.offset = offset, .bytes = smaller(bytes, s->offset - offset)};
    return cut(*s, offset, smaller(offset + bytes, end_of(s)));
}

/* Adds to a list, or lengthens its last stretch where the new one only continues that. */
static void append(stretch *list, size_t *count, stretch s)
{
    stretch *last = *count ? &list[*count - 1] : NULL;
    if (last && last->value == s.value && last->origin + last->bytes == s.origin)
        last->bytes += s.bytes;
    else
        list[(*count)++] = s;
}

bool memory_write(memory *m, stretch written)
{
    if (!RESERVE(m->stretches, m->room, m->count + 2))
        return false;
    /* The stretches that it overlaps or touches give way to at most three. */
    stretch *all = m->stretches, replacement[3];
    const size_t start = written.offset, stop = end_of(&written);
    const size_t first = start ? first_ending_after(m, start - 1) : 0;
    size_t end = first, count = 0;
    while (end < m->count && all[end].offset <= stop)
        end++;
    if (end > first && all[first].offset < start)
        append(replacement, &count, cut(all[first], all[first].offset, start));
    append(replacement, &count, written);
    if (end > first && end_of(&all[end - 1]) > stop)
        append(replacement, &count, cut(all[end - 1], stop, end_of(&all[end - 1])));
    memmove(all + first + count, all + end, (m->count - end) * sizeof *all);
    memcpy(all + first, replacement, count * sizeof *all);
    m->count = m->count + count - (end - first);
    return true;
}

void memory_free(memory *m)
{
    free(m->stretches);
}
