/* Random ranges of random buffers, against a table of where each packed byte lies. */
#include "core/buffer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { MOST_BYTES = 40000, MOST_BLOCKS = 6, ROOM = 1 << 18, TRIALS = 600 };

typedef struct {
    buffer buffer, blocks[MOST_BLOCKS];
    layout layouts[MOST_BLOCKS];
    size_t starts[MOST_BLOCKS + 1], bytes;
    size_t places[MOST_BYTES];
    arena room;
    char memory[ROOM], expected[ROOM];
} specimen;

static specimen one, other;
static char packed[MOST_BYTES + 1];

static size_t below(size_t limit)
{
    static unsigned short seed[3] = {1, 2, 3};
    return (size_t)nrand48(seed) % limit;
}

static void scramble(char *bytes, size_t count)
{
    for (size_t i = 0, x = below(1 << 30); i < count; i++, x += 0x9e3779b1)
        bytes[i] = (char)(x >> 20);
}

/* The opaque elements here hold their bytes backwards. */
static void pack(const layout *l, const void *elements, size_t count, void *to)
{
    for (size_t i = 0, n = l->element.size; i < count * n; i++)
        ((char *)to)[i] =
            ((const char *)elements)[(ptrdiff_t)(i / n) * l->extent - (ptrdiff_t)(i % n)];
}

static void unpack(const layout *l, void *elements, size_t count, const void *from)
{
    for (size_t i = 0, n = l->element.size; i < count * n; i++)
        ((char *)elements)[(ptrdiff_t)(i / n) * l->extent - (ptrdiff_t)(i % n)] =
            ((const char *)from)[i];
}

static shape_bounds bounds_of(const ptrdiff_t *places, size_t count)
{
    shape_bounds b = {PTRDIFF_MAX, PTRDIFF_MIN};
    for (size_t i = 0; i < count; i++) {
        b.low = places[i] < b.low ? places[i] : b.low;
        b.high = places[i] >= b.high ? places[i] + 1 : b.high;
    }
    return count ? b : (shape_bounds){0, 0};
}

static void repeat_places(ptrdiff_t *places, size_t size, size_t count, ptrdiff_t stride)
{
    for (size_t i = size; i < size * count; i++)
        places[i] = places[i - size] + stride;
}

/* A stride at which copies do not overlap. */
static ptrdiff_t draw_stride(const ptrdiff_t *places, size_t size)
{
    const shape_bounds b = bounds_of(places, size);
    return (b.high - b.low + (ptrdiff_t)below(2)) * (below(4) ? 1 : -1);
}

static shape draw_shape(ptrdiff_t *places, size_t most, int depth, arena *room);

static shape draw_list(ptrdiff_t *places, size_t most, int depth, arena *room)
{
    const size_t count = 1 + below(smaller(most, 6));
    const bool are_alike = below(2), backwards = !below(4);
    shape_list list = shape_list_begin(count, room);
    shape piece = {0};
    ptrdiff_t edge = 0, moved = 0;
    for (size_t i = 0; i < count; i++) {
        ptrdiff_t *const own = places + list.size;
        if (!i || !are_alike)
            piece = draw_shape(own, most / count, depth, room);
        else
            repeat_places(own - piece.size, piece.size, 2, -moved);
        const shape_bounds b = bounds_of(own, piece.size);
        moved = edge - (backwards ? b.high : b.low);
        edge += (b.high - b.low + (ptrdiff_t)below(2)) * (backwards ? -1 : 1);
        for (size_t k = 0; k < piece.size; k++)
            own[k] += moved;
        shape_list_add(&list, &piece, moved);
    }
    return shape_list_end(&list);
}

/* Also lists where each byte lies, of which there are at most so many. */
static shape draw_shape(ptrdiff_t *places, size_t most, int depth, arena *room)
{
    static const size_t runs[] = {1, 2, 3, 4, 7, 8, 12, 16, 21, 33, 64, 100, 129, 1500};
    const size_t kind = depth ? below(5) : 0;
    if (kind == 0) {
        places[0] = (ptrdiff_t)below(5) - 2;
        const size_t size = smaller(most, runs[below(LENGTH(runs))]);
        repeat_places(places, 1, size, 1);
        return (shape){.size = size, .offset = places[0]};
    }
    if (kind > 2)
        return draw_list(places, most, depth - 1, room);
    const size_t count = 1 + below(smaller(most, 12));
    shape s = draw_shape(places, most / count, depth - 1, room);
    const ptrdiff_t stride = draw_stride(places, s.size);
    repeat_places(places, s.size, count, stride);
    shape_repeat(&s, count, stride, room);
    return s;
}

/* Lists the places of one element. NULL is bytes without gaps. */
static const layout *draw_layout(layout *l, ptrdiff_t *places, size_t most, arena *room)
{
    const size_t kind = below(8);
    places[0] = 0;
    if (kind == 0)
        return NULL;
    if (kind == 1) {
        const size_t size = below(20) ? 1 + below(80) : LARGEST_CUT_ELEMENT;
        repeat_places(places, 1, size, -1);
        *l = (layout){{SHAPE_OPAQUE, .size = size}, (ptrdiff_t)size + 1, pack, unpack};
        return l;
    }
    l->element = draw_shape(places, 1 + below(most), 4, room);
    l->extent = draw_stride(places, l->element.size);
    const shape_bounds found = shape_bounds_of(&l->element);
    const shape_bounds expected = bounds_of(places, l->element.size);
    assert_memory_equal(&found, &expected, sizeof found);
    return l;
}

/* Adds a block of at most so many bytes at the start of free memory, and returns its end. */
static size_t add_block(specimen *s, size_t k, size_t most, size_t free)
{
    static ptrdiff_t places[MOST_BYTES];
    const layout *const l = draw_layout(&s->layouts[k], places, most / (1 + below(30)), &s->room);
    const size_t size = l ? l->element.size : 1, count = below(4) ? below(most) / size : 0;
    repeat_places(places, size, count, l ? l->extent : 1);
    const shape_bounds b = bounds_of(places, size * count);
    s->blocks[k] = (buffer){.base = s->memory + free - b.low, .layout = l};
    for (size_t i = 0; i < size * count; i++)
        s->places[s->bytes++] = free + (size_t)(places[i] - b.low);
    s->starts[k + 1] = s->bytes;
    return free + (size_t)(b.high - b.low) + 2;
}

static void leave_spare_room(specimen *s)
{
    const size_t place = 1 + below(s->bytes + 1), used = 1 + below(place);
    s->buffer.place_bytes = place;
    s->buffer.used_bytes = used;
    s->bytes = s->bytes / place * used;
    for (size_t i = 0; i < s->bytes; i++)
        s->places[i] = s->places[i / used * place + i % used];
}

static void draw(specimen *s)
{
    const size_t blocks = below(2) ? 1 : 1 + below(MOST_BLOCKS), most = below(4) ? 300 : MOST_BYTES;
    size_t free = 1;
    s->bytes = 0;
    arena_release(&s->room);
    s->room = (arena){.may_grow = true};
    for (size_t k = 0; k < blocks; k++)
        free = add_block(s, k, most / blocks, free);
    s->buffer = (buffer){.blocks = s->blocks, .starts = s->starts, .block_count = blocks};
    if (blocks == 1 && below(4))
        s->buffer = s->blocks[0];
    if (!below(4))
        leave_spare_room(s);
    assert_true(free <= ROOM);
    scramble(s->memory, free);
    memcpy(s->expected, s->memory, ROOM);
}

static void ranges_are_read_and_written_as_if_packed(void **state)
{
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        draw(&one);
        const size_t bytes = below(one.bytes + 1), offset = below(one.bytes - bytes + 1);
        packed[bytes] = 'x';
        buffer_read(&one.buffer, offset, bytes, packed);
        assert_int_equal(packed[bytes], 'x');
        for (size_t i = 0; i < bytes; i++)
            assert_int_equal(packed[i], one.expected[one.places[offset + i]]);

        scramble(packed, bytes);
        for (size_t i = 0; i < bytes; i++)
            one.expected[one.places[offset + i]] = packed[i];
        buffer_write(&one.buffer, offset, bytes, packed);
        assert_true(!memcmp(one.memory, one.expected, ROOM));
    }
}

static void ranges_are_copied_between_any_layouts(void **state)
{
    (void)state;
    for (int trial = 0; trial < 2 * TRIALS; trial++) {
        draw(&one);
        draw(&other);
        const size_t most = smaller(one.bytes, other.bytes),
                     bytes = below(2) ? most : below(most + 1);
        const size_t to = below(one.bytes - bytes + 1), from = below(other.bytes - bytes + 1);
        for (size_t i = 0; i < bytes; i++)
            one.expected[one.places[to + i]] = other.memory[other.places[from + i]];
        buffer_copy(&one.buffer, to, &other.buffer, from, bytes);
        assert_true(!memcmp(one.memory, one.expected, ROOM));
        assert_true(!memcmp(other.memory, other.expected, ROOM));
    }
}

static void ranges_are_copied_between_equal_layouts(void **state)
{
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        do
            draw(&one);
        while (one.buffer.place_bytes);
        const size_t size = one.blocks->layout ? one.blocks->layout->element.size : 1;
        const size_t all = one.starts[1], bytes = below(all + 1), from = below(all - bytes + 1);
        const size_t to = from - below(from / size + 1) * size;
        buffer twin = one.blocks[0];
        twin.base = other.memory + (twin.base - one.memory);
        memcpy(other.expected, other.memory, ROOM);
        for (size_t i = 0; i < bytes; i++)
            other.expected[one.places[to + i]] = one.memory[one.places[from + i]];
        buffer_copy(&twin, to, one.blocks, from, bytes);
        assert_true(!memcmp(other.memory, other.expected, ROOM));
    }
}

static void columns_make_a_transpose(void **state)
{
    (void)state;
    enum { ROWS = 5, COLUMNS = 43 };
    int matrix[ROWS][COLUMNS], turned[COLUMNS][ROWS], back[ROWS][COLUMNS];
    shape space;
    arena room = arena_in(&space, sizeof space, false);
    layout column = {.element.size = sizeof(int), .extent = sizeof(int)};
    shape_repeat(&column.element, ROWS, sizeof *matrix, &room);
    scramble((char *)matrix, sizeof matrix);
    buffer_read(&(buffer){(char *)matrix, .layout = &column}, 0, sizeof matrix, turned);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        assert_int_equal(turned[i / ROWS][i % ROWS], matrix[i % ROWS][i / ROWS]);
    buffer_write(&(buffer){(char *)back, .layout = &column}, 0, sizeof back, turned);
    assert_memory_equal(back, matrix, sizeof back);

    shape_repeat(&column.element, 2, 4096, &room);
    assert_int_equal(column.element.kind, SHAPE_OPAQUE);
    assert_true(room.failed);
}

static void only_a_range_within_a_packed_block_has_an_address(void **state)
{
    (void)state;
    char memory[16];
    const layout spaced = {.element.size = 1, .extent = 2};
    const buffer blocks[] = {packed_buffer(memory + 12),
                             packed_buffer(NULL),
                             packed_buffer(memory),
                             {.base = memory + 4, .layout = &spaced}};
    const buffer all = {.blocks = blocks, .starts = (size_t[]){0, 4, 4, 8, 12}, .block_count = 4};
    assert_ptr_equal(buffer_address(&blocks[0], 1, 3), memory + 13);
    assert_ptr_equal(buffer_address(&all, 1, 3), memory + 13);
    assert_ptr_equal(buffer_address(&all, 4, 4), memory);
    assert_null(buffer_address(&all, 3, 2));
    assert_null(buffer_address(&all, 8, 2));
}

static void a_null_base_makes_places_absolute(void **state)
{
    (void)state;
    char text[] = "a-b-c", got[4] = "";
    const layout absolute = {{.size = 1, .offset = (intptr_t)text}, .extent = 2};
    buffer_read(&(buffer){.layout = &absolute}, 0, 3, got);
    assert_string_equal(got, "abc");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_are_read_and_written_as_if_packed),
        cmocka_unit_test(ranges_are_copied_between_any_layouts),
        cmocka_unit_test(ranges_are_copied_between_equal_layouts),
        cmocka_unit_test(columns_make_a_transpose),
        cmocka_unit_test(only_a_range_within_a_packed_block_has_an_address),
        cmocka_unit_test(a_null_base_makes_places_absolute),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
