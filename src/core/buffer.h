/* A user's buffer, read and written at any byte range as if it were packed. */
#pragma once

#include "core/shape.h"

typedef struct layout {
    shape element;
    ptrdiff_t extent;
    /* The host moves opaque elements, and only whole. */
    void (*pack)(const struct layout *, const void *elements, size_t count, void *packed);
    void (*unpack)(const struct layout *, void *elements, size_t count, const void *packed);
} layout;

/* The largest opaque element that may be cut, which happens on the stack. Buffers of larger ones
 * are packed beforehand. */
enum { LARGEST_CUT_ELEMENT = 4 << 10 };

typedef struct buffer {
    char *base;
    const layout *layout; /* NULL: the bytes lie packed at base */

    /* Or, where blocks lie apart: block i holds the bytes from starts[i] to starts[i + 1]. */
    const struct buffer *blocks;
    const size_t *starts;
    size_t block_count;

    /* Unless 0, all of the above is cut into places of this size, and only their fronts count. */
    size_t place_bytes, used_bytes;
} buffer;

static inline buffer packed_buffer(void *base)
{
    return (buffer){.base = base};
}

static inline bool buffer_is_packed(const buffer *b)
{
    return !b->layout && !b->blocks && !b->place_bytes;
}

/* The address of a non-empty range if it lies packed in memory, else NULL. */
char *buffer_address(const buffer *b, size_t offset, size_t bytes);

void buffer_read(const buffer *b, size_t offset, size_t bytes, void *to);
void buffer_write(const buffer *b, size_t offset, size_t bytes, const void *from);
/* The ranges must not overlap. */
void buffer_copy(const buffer *to, size_t to_offset, const buffer *from, size_t from_offset,
                 size_t bytes);
