#include "core/buffer.h"

#include "core/kernels/copy.h"
#include "core/shape_copy.h"

/* From here on, a run is worth finding by itself. */
enum { LONG_RUN = 1 << 10 };

static inline void move(copy_way way, char *user, char *packed, size_t bytes)
{
    copy_bytes(way == PACK ? packed : user, way == PACK ? user : packed, bytes);
}

/* The base may be MPI_BOTTOM, a null pointer, so the sum is made on integers. */
static intptr_t element_at(const buffer *b, size_t index)
{
    return (intptr_t)b->base + (ptrdiff_t)index * b->layout->extent;
}

/* Moves a first part of the range, and returns its length. Its room stays off the usual stack. */
__attribute__((noinline)) static size_t move_opaque(copy_way way, const buffer *b, size_t offset,
                                                    size_t bytes, char *packed)
{
    const layout *l = b->layout;
    const size_t size = l->element.size, skip = offset % size, count = bytes / size;
    char *const user = (char *)element_at(b, offset / size);
    if (!skip && count) {
        if (way == PACK)
            l->pack(l, user, count, packed);
        else
            l->unpack(l, user, count, packed);
        return count * size;
    }
    char element[LARGEST_CUT_ELEMENT];
    bytes = smaller(bytes, size - skip);
    l->pack(l, user, 1, element);
    move(way, element + skip, packed, bytes);
    if (way == UNPACK)
        l->unpack(l, user, 1, element);
    return bytes;
}

/* Narrows a range to its part in one block, and returns that block. */
static inline const buffer *block_at(const buffer *b, size_t *offset, size_t *bytes)
{
    if (b->place_bytes) {
        const size_t inside = *offset % b->used_bytes;
        *bytes = smaller(*bytes, b->used_bytes - inside);
        *offset = *offset / b->used_bytes * b->place_bytes + inside;
    }
    if (!b->blocks)
        return b;
    size_t low = 0;
    for (size_t high = b->block_count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        *(b->starts[middle] <= *offset ? &low : &high) = middle;
    }
    *bytes = smaller(*bytes, b->starts[low + 1] - *offset);
    *offset -= b->starts[low];
    return &b->blocks[low];
}

/* Of a block, as block_at gives it. */
static size_t move_some(copy_way way, const buffer *b, size_t offset, size_t bytes, char *packed)
{
    const layout *const l = b->layout;
    if (!l)
        move(way, b->base + offset, packed, bytes);
    else if (l->element.kind == SHAPE_OPAQUE)
        return move_opaque(way, b, offset, bytes, packed);
    else
        shape_copy(way, &l->element, l->extent, (intptr_t)b->base, (intptr_t)packed, offset, bytes);
    return bytes;
}

static void move_all(copy_way way, const buffer *b, size_t offset, size_t bytes, char *packed)
{
    for (size_t done = 0; done < bytes;) {
        size_t at = offset + done, length = bytes - done;
        const buffer *const block = block_at(b, &at, &length);
        done += move_some(way, block, at, length, packed + done);
    }
}

char *buffer_address(const buffer *b, size_t offset, size_t bytes)
{
    size_t in_block = bytes;
    b = block_at(b, &offset, &in_block);
    return b->layout || in_block < bytes ? NULL : b->base + offset;
}

void buffer_read(const buffer *b, size_t offset, size_t bytes, void *to)
{
    if (!buffer_is_packed(b))
        move_all(PACK, b, offset, bytes, to);
    else if (bytes)
        copy_bytes(to, b->base + offset, bytes);
}

void buffer_write(const buffer *b, size_t offset, size_t bytes, const void *from)
{
    if (!buffer_is_packed(b))
        move_all(UNPACK, b, offset, bytes, (char *)from);
    else if (bytes)
        copy_bytes(b->base + offset, from, bytes);
}

/* The address of a range's first byte. Narrows the range to what lies packed from there on. */
static char *first_run(const buffer *b, size_t offset, size_t *bytes)
{
    const shape *const s = &b->layout->element;
    if (s->kind == SHAPE_OPAQUE) {
        *bytes = 0;
        return NULL;
    }
    const size_t before = quotient(offset, s->size);
    size_t adjacent;
    const ptrdiff_t place = shape_place_of(s, offset - before * s->size, &adjacent);
    *bytes = smaller(*bytes, adjacent);
    return (char *)(element_at(b, before) + place);
}

/* False unless the two ranges have their gaps at the same places. */
static bool copy_alike(const buffer *to, size_t to_offset, const buffer *from, size_t from_offset,
                       size_t bytes)
{
    const shape *const a = &to->layout->element, *const b = &from->layout->element;
    if (!shapes_match(a, b))
        return false;
    const size_t i = quotient(to_offset, a->size), k = quotient(from_offset, a->size);
    const size_t skip = to_offset - i * a->size;
    if (skip != from_offset - k * a->size ||
        (to->layout->extent != from->layout->extent && skip + bytes > a->size))
        return false;
    shape_copy(MIRROR, b, from->layout->extent, element_at(from, k),
               element_at(to, i) + a->offset - b->offset, skip, bytes);
    return true;
}

/* Like the next, it copies a first part of the range, and returns its length. */
__attribute__((noinline)) static size_t copy_unlike(const buffer *to, size_t to_offset,
                                                    const buffer *from, size_t from_offset,
                                                    size_t bytes)
{
    if (bytes >= LONG_RUN) {
        size_t readable = bytes, writable = bytes;
        const char *const source = first_run(from, from_offset, &readable);
        char *const target = first_run(to, to_offset, &writable);
        if (readable >= larger(writable, LONG_RUN))
            return move_some(UNPACK, to, to_offset, readable, (char *)source);
        if (writable >= LONG_RUN)
            return move_some(PACK, from, from_offset, writable, target);
    }
    _Alignas(CACHE_LINE) char piece[LARGEST_CUT_ELEMENT];
    bytes = move_some(PACK, from, from_offset, smaller(bytes, sizeof piece), piece);
    for (size_t done = 0; done < bytes;)
        done += move_some(UNPACK, to, to_offset + done, bytes - done, piece + done);
    return bytes;
}

static size_t copy_some(const buffer *to, size_t to_offset, const buffer *from, size_t from_offset,
                        size_t bytes)
{
    to = block_at(to, &to_offset, &bytes);
    from = block_at(from, &from_offset, &bytes);
    if (!from->layout)
        return move_some(UNPACK, to, to_offset, bytes, from->base + from_offset);
    if (!to->layout)
        return move_some(PACK, from, from_offset, bytes, to->base + to_offset);
    return copy_alike(to, to_offset, from, from_offset, bytes)
               ? bytes
               : copy_unlike(to, to_offset, from, from_offset, bytes);
}

void buffer_copy(const buffer *to, size_t to_offset, const buffer *from, size_t from_offset,
                 size_t bytes)
{
    for (size_t done = 0; done < bytes;)
        done += copy_some(to, to_offset + done, from, from_offset + done, bytes - done);
}
