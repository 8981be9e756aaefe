#include "core/buffer.h"

#include "core/kernels/copy.h"

typedef enum { READ, WRITE } direction;

static inline void move(direction way, char *user, char *packed, size_t bytes)
{
    copy_bytes(way == READ ? packed : user, way == READ ? user : packed, bytes);
}

static inline void move_each(char *to, ptrdiff_t to_step, const char *from, ptrdiff_t from_step,
                             size_t run, size_t count)
{
    for (; count > 0; count--, to += to_step, from += from_step)
        copy_bytes(to, from, run);
}

static void move_runs(direction way, char *user, ptrdiff_t stride, char *packed, size_t run,
                      size_t count)
{
    char *const to = way == READ ? packed : user;
    const char *const from = way == READ ? user : packed;
    const ptrdiff_t to_step = way == READ ? (ptrdiff_t)run : stride;
    const ptrdiff_t from_step = way == READ ? stride : (ptrdiff_t)run;
    /* With a constant length, memcpy becomes one load and one store. */
    if (run == 4)
        move_each(to, to_step, from, from_step, 4, count);
    else if (run == 8)
        move_each(to, to_step, from, from_step, 8, count);
    else if (run == 16)
        move_each(to, to_step, from, from_step, 16, count);
    else
        move_each(to, to_step, from, from_step, run, count);
}

/* The base may be MPI_BOTTOM, a null pointer, so the sum is made on integers. */
static char *displaced(const buffer *b, size_t element, ptrdiff_t more)
{
    return (char *)((intptr_t)b->base + (ptrdiff_t)element * b->layout->extent + more);
}

/* Each of these three moves a first part of the range, and returns its length. */

static size_t move_regular(direction way, const buffer *b, size_t offset, size_t bytes,
                           char *packed)
{
    const layout *l = b->layout;
    const size_t element = quotient(offset, l->size), inside = offset - element * l->size;
    const size_t run = quotient(inside, l->run), skip = inside - run * l->run;
    char *const user = displaced(b, element, l->first + (ptrdiff_t)run * l->stride);
    if (skip || bytes < l->run) {
        bytes = smaller(bytes, l->run - skip);
        move(way, user + skip, packed, bytes);
        return bytes;
    }
    const bool one_run = l->run == l->size;
    const size_t count = quotient(one_run ? bytes : smaller(bytes, l->size - inside), l->run);
    move_runs(way, user, one_run ? l->extent : l->stride, packed, l->run, count);
    return count * l->run;
}

static size_t move_irregular(direction way, const buffer *b, size_t offset, size_t bytes,
                             char *packed)
{
    const layout *l = b->layout;
    char *const user = displaced(b, offset / l->size, 0);
    const size_t skip = offset % l->size, count = bytes / l->size;
    if (!skip && count) {
        if (way == READ)
            l->pack(l, user, count, packed);
        else
            l->unpack(l, user, count, packed);
        return count * l->size;
    }
    char element[LARGEST_CUT_ELEMENT];
    bytes = smaller(bytes, l->size - skip);
    l->pack(l, user, 1, element);
    move(way, element + skip, packed, bytes);
    if (way == WRITE)
        l->unpack(l, user, 1, element);
    return bytes;
}

/* Narrows a range to its part in one block, and returns that block. */
static const buffer *block_at(const buffer *b, size_t *offset, size_t *bytes)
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

static size_t move_some(direction way, const buffer *b, size_t offset, size_t bytes, char *packed)
{
    b = block_at(b, &offset, &bytes);
    if (b->layout)
        return (b->layout->run ? move_regular : move_irregular)(way, b, offset, bytes, packed);
    move(way, b->base + offset, packed, bytes);
    return bytes;
}

static void move_all(direction way, const buffer *b, size_t offset, size_t bytes, char *packed)
{
    for (size_t done = 0; done < bytes;)
        done += move_some(way, b, offset + done, bytes - done, packed + done);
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
        move_all(READ, b, offset, bytes, to);
    else if (bytes)
        copy_bytes(to, b->base + offset, bytes);
}

void buffer_write(const buffer *b, size_t offset, size_t bytes, const void *from)
{
    if (!buffer_is_packed(b))
        move_all(WRITE, b, offset, bytes, (char *)from);
    else if (bytes)
        copy_bytes(b->base + offset, from, bytes);
}

static void copy_through_stack(const buffer *to, size_t to_offset, const buffer *from,
                               size_t from_offset, size_t bytes)
{
    char piece[LARGEST_CUT_ELEMENT];
    for (size_t done = 0; done < bytes; done += sizeof piece) {
        const size_t length = smaller(sizeof piece, bytes - done);
        buffer_read(from, from_offset + done, length, piece);
        buffer_write(to, to_offset + done, length, piece);
    }
}

void buffer_copy(const buffer *to, size_t to_offset, const buffer *from, size_t from_offset,
                 size_t bytes)
{
    if (!bytes)
        return;
    char *address = buffer_address(from, from_offset, bytes);
    if (address)
        buffer_write(to, to_offset, bytes, address);
    else if ((address = buffer_address(to, to_offset, bytes)))
        buffer_read(from, from_offset, bytes, address);
    else
        copy_through_stack(to, to_offset, from, from_offset, bytes);
}
